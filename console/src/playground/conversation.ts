import { useEffect, useState, useSyncExternalStore } from "react";
import { randomId, readEvents } from "../api/client.ts";
import { useApi } from "../api/queries.ts";
import type { RunEvent, RunSummary } from "../api/wire.ts";
import type { EncodedAttachment } from "./attachments.tsx";
import { advance, type Exchange } from "./exchange.ts";

export interface Message {
  /** The agent or workflow. */
  name: string;
  prompt?: string;
  input?: unknown;
  attachments?: EncodedAttachment[];
}

/** Reads the runs of one conversation. Only the newest keeps a connection open, since a browser allows just six. */
class Transcript {
  exchanges: readonly Exchange[] = [];
  readonly #conversation: string;
  readonly #readers = new Map<string, AbortController>();
  readonly #listeners = new Set<() => void>();
  /** A message whose run has not been seen yet. Sent again, it keeps its id, so that it runs once. */
  #unconfirmed: { text: string; id: string } | undefined;

  constructor(conversation: string) {
    this.#conversation = conversation;
  }

  subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  };

  /** Resolves once the run has begun. */
  send(message: Message): Promise<void> {
    const text = JSON.stringify(message);
    if (this.#unconfirmed?.text !== text) this.#unconfirmed = { text, id: randomId() };
    const body = { ...message, conversation: this.#conversation, id: this.#unconfirmed.id, follow: true };
    this.stopReading();
    const reader = new AbortController();
    let key = "sending";
    this.#readers.set(key, reader);
    return new Promise((resolve, reject) => {
      readEvents("POST api/runs", { body, signal: reader.signal }, (event) => {
        if (key === "sending") {
          this.#readers.delete(key);
          key = event.runId;
          this.#readers.set(key, reader);
          this.#unconfirmed = undefined;
          resolve();
        }
        this.#take(event);
      })
        .then(() => reject(new Error("The stream ended before the run began.")), reject)
        .finally(() => this.#release(key, reader));
    });
  }

  /** Catches up with these runs, newest first, from where each was left. */
  catchUp(runs: readonly RunSummary[]): void {
    if (this.#readers.has("sending")) return;
    for (const { runId } of runs) {
      const known = this.exchanges.find((exchange) => exchange.runId === runId);
      if (known?.finished || this.#readers.has(runId)) continue;
      const reader = new AbortController();
      this.#readers.set(runId, reader);
      const query = { after: known?.cursor, follow: runId === runs[0]?.runId };
      readEvents("GET api/runs/:id/events", { id: runId, query, signal: reader.signal }, (event) => this.#take(event))
        // The list of runs is read again when the connection is back, and that leads here.
        .catch(() => {})
        .finally(() => this.#release(runId, reader));
    }
  }

  stopReading(): void {
    for (const reader of this.#readers.values()) reader.abort();
    this.#readers.clear();
  }

  #release(key: string, reader: AbortController): void {
    if (this.#readers.get(key) === reader) this.#readers.delete(key);
  }

  #take(event: RunEvent): void {
    const known = this.exchanges.find(({ runId }) => runId === event.runId);
    const others = this.exchanges.filter((exchange) => exchange !== known);
    const exchange = advance(event.type === "started" ? undefined : known, event);
    // Run ids sort by time.
    this.exchanges = [...others, exchange].sort((one, other) => (one.runId < other.runId ? -1 : 1));
    for (const listener of this.#listeners) listener();
  }
}

export function useConversation(conversation: string): {
  exchanges: readonly Exchange[];
  loading: boolean;
  send(message: Message): Promise<void>;
} {
  const [transcript] = useState(() => new Transcript(conversation));
  const exchanges = useSyncExternalStore(transcript.subscribe, () => transcript.exchanges);
  const { data, dataUpdatedAt, isPending } = useApi("GET api/runs", { query: { conversation } });
  useEffect(() => {
    // A workflow that was called as a tool is shown as that call.
    if (data && dataUpdatedAt) transcript.catchUp(data.items.filter(({ callId }) => !callId));
  }, [transcript, data, dataUpdatedAt]);
  useEffect(() => () => transcript.stopReading(), [transcript]);
  const loading = exchanges.length === 0 && (isPending || Boolean(data?.items.length));
  return { exchanges, loading, send: (message) => transcript.send(message) };
}
