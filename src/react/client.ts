import { useCallback, useEffect, useRef, useState } from "react";
import type { ChatAction, ChatDecision } from "../adapters/ai-sdk/chat/wire.ts";
import type { Decision } from "../core/model/api.ts";

const patienceMs = 30_000;
const retryMs = 3000;

export interface Connection {
  /** The route that calls `chat()`. Default "/api/chat", as for `useChat`. */
  api?: string;
  /** Give your own to add a token, or to send cookies to another origin. */
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
}

export type Send = <Answer>(action: ChatAction) => Promise<Answer | undefined>;
export type Decide = (decision: ChatDecision) => Promise<Decision>;

/** The value of the latest render, for work that outlives the render which began it. */
export function useLatest<Value>(value: Value): { readonly current: Value } {
  const latest = useRef(value);
  useEffect(() => {
    latest.current = value;
  });
  return latest;
}

/** Posts an action. It keeps its identity for as long as `api` does. */
export function useSend({ api = "/api/chat", fetch: ownFetch }: Connection): Send {
  const latestFetch = useLatest(ownFetch);
  return useCallback(
    async (action) => {
      const response = await (latestFetch.current ?? fetch)(api, {
        method: "POST",
        headers: { "content-type": "application/json" },
        body: JSON.stringify(action),
        signal: AbortSignal.timeout(patienceMs),
      });
      if (!response.ok) throw new Error((await response.text()).slice(0, 500) || `HTTP ${response.status}`);
      return response.status === 204 ? undefined : response.json();
    },
    [api, latestFetch],
  );
}

/** Looks at the server once, and says after how many milliseconds to look again. It must change nothing once `stale` aborts. */
export type Look = (stale: AbortSignal) => Promise<number>;

/** Keeps looking while the page is visible, one look at a time, and at once when it comes back or `refresh` is called. */
export function usePolling(look: Look | undefined): { error: Error | undefined; refresh: () => void } {
  const [error, setError] = useState<Error>();
  const restart = useRef(() => {});

  useEffect(() => {
    if (!look) return;
    let current = new AbortController();
    let timer: ReturnType<typeof setTimeout> | undefined;
    const stop = (): void => {
      current.abort();
      clearTimeout(timer);
    };
    const poll = async (): Promise<void> => {
      stop();
      current = new AbortController();
      const { signal } = current;
      const next = await look(signal).catch((reason: Error) => reason);
      if (signal.aborted) return;
      setError(typeof next === "number" ? undefined : next);
      if (!document.hidden) timer = setTimeout(poll, typeof next === "number" ? next : retryMs);
    };
    const listening = new AbortController();
    for (const name of ["visibilitychange", "online"])
      window.addEventListener(name, poll, { signal: listening.signal });
    restart.current = poll;
    void poll();
    return () => {
      restart.current = () => {};
      listening.abort();
      stop();
    };
  }, [look]);

  return { error, refresh: useCallback(() => restart.current(), []) };
}

/** A decision whose reply was lost may still have been recorded, so the page looks again whatever came of it. */
export function useDecide(send: Send, refresh: () => void): Decide {
  return useCallback((decision) => send<Decision>(decision).finally(refresh) as Promise<Decision>, [send, refresh]);
}
