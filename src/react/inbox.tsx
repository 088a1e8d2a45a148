import { type ReactNode, useCallback, useRef, useState } from "react";
import type { ChatCall, ChatDecision } from "../adapters/ai-sdk/chat/wire.ts";
import { renderPreview } from "../core/model/text/approval.ts";
import { languageFor, localize } from "../core/model/text/language.ts";
import { renderMessage } from "../core/model/text/phrase.ts";
import { type Appearance, ApprovalCard } from "./card.tsx";
import { type Connection, type Decide, type Look, useDecide, usePolling, useSend } from "./client.ts";
import { Plain } from "./values.tsx";
import { words } from "./words.ts";

const inboxMs = 3000;

export interface Inbox {
  /** The oldest 200 calls that await this person's signature. Undefined until they have arrived. */
  calls: ChatCall[] | undefined;
  decide: Decide;
  /** Why the last look at the server failed. */
  error: Error | undefined;
}

export function useInbox(connection: Connection = {}): Inbox {
  const send = useSend(connection);
  const [found, setFound] = useState<{ from: unknown; calls: ChatCall[] | undefined }>();
  const look = useCallback<Look>(
    async (stale) => {
      const calls = await send<ChatCall[]>({ action: "inbox" });
      if (!stale.aborted) setFound({ from: send, calls });
      return inboxMs;
    },
    [send],
  );
  const { error, refresh } = usePolling(look);
  return { calls: found?.from === send ? found.calls : undefined, decide: useDecide(send, refresh), error };
}

/** A live list of what the signed-in person may decide, from any conversation. */
export function ApprovalInbox({ api, fetch, className = "", ...appearance }: Connection & Appearance): ReactNode {
  const { calls, decide, error } = useInbox({ api, fetch });
  const [lastWord, setLastWord] = useState("");
  const statusLine = useRef<HTMLParagraphElement>(null);
  const language = languageFor(appearance.language);
  const said = words[language].inbox;

  // A decided card leaves the list, so what came of the decision is said here, and the focus comes here too.
  const deciding = ({ approval, title, names }: ChatCall): Decide => {
    return async (decision: ChatDecision) => {
      const answer = await decide(decision);
      const heading = approval ? renderPreview(approval.preview, language).heading : localize(title, language);
      setLastWord(answer.accepted ? said[decision.action](heading) : renderMessage(answer.error, language, { names }));
      if (answer.accepted) statusLine.current?.focus();
      return answer;
    };
  };
  const summary = !calls ? said.loading : calls.length > 0 ? said.count(calls.length) : said.empty;
  return (
    <section className={`cs-inbox ${className}`} lang={language} aria-label={said.name}>
      <p ref={statusLine} role="status" tabIndex={-1}>
        {lastWord && <Plain>{`${lastWord}\n`}</Plain>}
        {(calls || !error) && summary}
      </p>
      {error && (
        <p className="cs-notice" data-tone="warn" role="alert">
          <strong>{said.outOfDate}</strong> <Plain>{error.message}</Plain>
        </p>
      )}
      {calls?.map((call) => (
        <ApprovalCard key={call.outcome.callId} call={call} decide={deciding(call)} {...appearance} />
      ))}
    </section>
  );
}
