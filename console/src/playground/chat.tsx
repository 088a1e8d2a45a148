import { MessagesSquare } from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";
import { api } from "../api/client.ts";
import type { Runnable, Scene, SceneName } from "../api/wire.ts";
import { useAction } from "../parts/action.tsx";
import { Empty, Loading, Refused } from "../parts/states.tsx";
import { useTypedJson } from "../parts/typed-json.ts";
import { language } from "../shell/preferences.ts";
import { useText } from "../text/index.ts";
import { encodeAttachment } from "./attachments.tsx";
import { Beside } from "./beside.tsx";
import { Composer } from "./composer.tsx";
import { useConversation } from "./conversation.ts";
import { isWorking } from "./exchange.ts";
import { ExchangeView } from "./exchange-view.tsx";
import { Scenes } from "./scenes.tsx";

/** How far the chat scrolls by itself: to its end, but not past the start of an approval, where the warnings are. */
function restingTop(frame: HTMLElement): number {
  const approval = frame.querySelector(".exchange:last-child .approval:has(.buttons)");
  if (!approval) return frame.scrollHeight;
  return frame.scrollTop + Math.max(0, approval.getBoundingClientRect().top - frame.getBoundingClientRect().top - 8);
}

/** Follows the chat as it grows, until the reader scrolls up. */
function Thread({ label, turns, children }: { label: string; turns: number; children: ReactNode }): ReactNode {
  const thread = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const frame = thread.current as HTMLElement;
    if (turns === 0) return;
    let pinned = true;
    let top = frame.scrollTop;
    function onScroll(): void {
      const atEnd = frame.scrollHeight - frame.scrollTop - frame.clientHeight < 24;
      pinned = atEnd || (pinned && frame.scrollTop >= top);
      top = frame.scrollTop;
    }
    const growth = new ResizeObserver(() => pinned && frame.scrollTo({ top: restingTop(frame) }));
    growth.observe(frame.firstElementChild as Element);
    frame.addEventListener("scroll", onScroll);
    return () => {
      growth.disconnect();
      frame.removeEventListener("scroll", onScroll);
    };
  }, [turns]);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: without it, the keyboard cannot scroll it in Safari
    <div ref={thread} className="thread" role="log" aria-label={label} tabIndex={0}>
      <div>{children}</div>
    </div>
  );
}

export function Chat(props: {
  runnable: Runnable;
  conversation: string;
  scenes?: Scene[];
  demo: boolean;
  head: ReactNode;
}): ReactNode {
  const { runnable, scenes } = props;
  const t = useText();
  const chosen = language.use();
  const parse = useTypedJson();
  const { exchanges, loading, send } = useConversation(props.conversation);
  const latest = exchanges.at(-1);
  const sending = useAction(
    async (given: { text: string; files: File[]; onSent?: () => void } | { scene: SceneName }) => {
      if ("scene" in given) {
        return send(await api("POST api/extra/scenes/:name", { id: given.scene, body: { language: chosen } }));
      }
      const { name, inputSchema } = runnable;
      const words = inputSchema ? { input: parse(t.playground.message, given.text) } : { prompt: given.text };
      await send({ name, ...words, attachments: await Promise.all(given.files.map(encodeAttachment)) });
      given.onSent?.();
    },
    { inPlace: true },
  );
  const stopping = useAction((id: string) => api("POST api/runs/:id/cancel", { id }));
  // Later messages queue behind the oldest that has no answer yet.
  const answering = exchanges.find(isWorking);
  const playing = { busy: sending.isPending, onPlay: (scene: SceneName) => sending.start({ scene }) };
  const retry = (text: string): void => sending.start({ text, files: [] });

  function opening(): ReactNode {
    if (loading) return <Loading />;
    if (!scenes) return <Empty Icon={MessagesSquare} title={t.playground.start} hint={t.playground.startHint} />;
    return (
      <div className="welcome">
        <h2>{t.demo.title}</h2>
        <p className="muted">{t.demo.hint}</p>
        <Scenes scenes={scenes} {...playing} />
      </div>
    );
  }

  return (
    <div className="playground">
      <div className="chat">
        {props.head}
        <Thread label={t.playground.chat} turns={exchanges.length}>
          {latest
            ? exchanges.map((exchange) => (
                <ExchangeView
                  key={exchange.runId}
                  exchange={exchange}
                  onRetry={exchange === latest ? retry : undefined}
                />
              ))
            : opening()}
        </Thread>
        <div className="chat-foot">
          <Refused error={sending.error} />
          {scenes && latest && <Scenes scenes={scenes} compact {...playing} />}
          <Composer
            runnable={runnable}
            busy={sending.isPending}
            onSend={(text, files, onSent) => sending.start({ text, files, onSent })}
            onStop={answering && (() => stopping.start(answering.runId))}
          />
        </div>
      </div>
      <Beside runId={latest?.runId} demo={props.demo} />
    </div>
  );
}
