import { useMemo, useRef, useState } from "react";
import type { ChatSnapshot } from "../adapters/ai-sdk/chat/wire.ts";
import { type Connection, type Decide, type Look, useDecide, useLatest, usePolling, useSend } from "./client.ts";

const answeringMs = 400;
const openMs = 1000;
const idleMs = 10_000;

/** What `useChat` returns, as far as it is used here. */
interface ChatHelpers<Message> {
  id: string;
  status: string;
  messages: Message[];
  setMessages(update: (messages: Message[]) => Message[]): void;
  sendMessage(): Promise<void>;
  stop(): Promise<void>;
}

export interface LiveChat {
  /** For `ApprovalCard`. */
  decide: Decide;
  /** Ends the answer on the server too, and withdraws its open calls. The `stop` of `useChat` only stops listening. */
  stop(): Promise<void>;
  /** Whether the stored conversation has arrived. */
  isLoaded: boolean;
  /** An answer is being written, for this page or another. */
  isAnswering: boolean;
  /** Why the last look at the server failed. The messages may be out of date meanwhile. */
  error: Error | undefined;
}

/** The stored messages, and after them any that this page failed to send, so that `regenerate` can send it again. */
function withUnsent<Message extends { id: string; role: string }>(stored: Message[], shown: Message[]): Message[] {
  const last = shown.at(-1);
  return last?.role === "user" && !stored.some(({ id }) => id === last.id) ? [...stored, last] : stored;
}

/**
 * Loads the conversation into `useChat`, and keeps every call in it as the ledger has it. When what an answer waited for
 * has been decided, here or anywhere else, the answer goes on.
 */
export function useLiveChat<Message extends { id: string; role: string }>(
  chat: ChatHelpers<Message>,
  connection: Connection = {},
): LiveChat {
  const { id } = chat;
  const send = useSend(connection);
  const latest = useLatest(chat);
  const resumed = useRef("");
  const [seen, setSeen] = useState<{ id: string; isAnswering: boolean }>();
  const isStreaming = chat.status === "submitted" || chat.status === "streaming";

  const look = useMemo((): Look | undefined => {
    // The stream owns the messages until it ends.
    if (isStreaming) return undefined;
    let known: ChatSnapshot<Message> | undefined;
    return async (stale) => {
      const lastId = latest.current.messages.at(-1)?.id;
      const news = await send<ChatSnapshot<Message>>({ action: "watch", id, version: known?.version });
      if (news && !stale.aborted) {
        latest.current.setMessages((shown) => {
          // A message may have been sent since this look began, before React has said so.
          if (shown.at(-1)?.id !== lastId) return shown;
          known = news;
          return withUnsent(news.messages, shown);
        });
        setSeen({ id, isAnswering: news.isAnswering });
        if (known === news && news.resumes && resumed.current !== id + news.version) {
          resumed.current = id + news.version;
          void latest.current.sendMessage();
        }
        if (known !== news) return answeringMs;
      }
      return known?.isAnswering ? answeringMs : known?.hasOpenCalls ? openMs : idleMs;
    };
  }, [id, isStreaming, send, latest]);

  const { error, refresh } = usePolling(look);
  return {
    decide: useDecide(send, refresh),
    async stop() {
      // The server first, or the next look would find an answer to go on with.
      await send({ action: "stop", id }).finally(latest.current.stop);
      refresh();
    },
    isLoaded: seen?.id === id,
    isAnswering: isStreaming || (seen?.id === id && seen.isAnswering),
    error,
  };
}
