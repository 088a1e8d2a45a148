import { useEffect, useState, useSyncExternalStore } from "react";
import { ApiError, readEvents } from "./client.ts";
import { refresh, rereadSession } from "./queries.ts";

const reconnectMs = 2000;

function onPresenceChange(changed: () => void): () => void {
  const listening = new AbortController();
  for (const name of ["visibilitychange", "online", "offline"]) {
    window.addEventListener(name, changed, { signal: listening.signal });
  }
  return () => listening.abort();
}

/** Keeps the page up to date from the server's event stream. False while the server is out of reach. */
export function useLive(): boolean {
  const [reachable, setReachable] = useState(true);
  // A browser allows six connections to a host, so hidden tabs give theirs up. A change of network starts a new one.
  const presence = useSyncExternalStore(onPresenceChange, () => (document.hidden ? undefined : navigator.onLine));

  useEffect(() => {
    if (presence === undefined) return;
    const stop = new AbortController();
    let timer: ReturnType<typeof setTimeout>;
    async function listen(): Promise<void> {
      const error: unknown = await readEvents("GET api/events", { signal: stop.signal }, () => {
        setReachable(true);
        void refresh();
      }).catch((reason) => reason);
      if (stop.signal.aborted) return;
      if (error instanceof ApiError && error.code === "UNAUTHENTICATED") void rereadSession();
      else if (error) setReachable(false);
      timer = setTimeout(listen, reconnectMs);
    }
    void listen();
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [presence]);

  return reachable;
}
