import { useEffect, useState, useSyncExternalStore } from "react";
import { randomId, readEvents } from "../api/client.ts";
import { useApi } from "../api/queries.ts";
import type { RunEvent, RunSummary } from "../api/wire.ts";
import type { EncodedAttachment } from "./attachments.tsx";
import { advance, type Exchange, isWorking, unreadExchange } from "./exchange.ts";

export interface Message {
  /** The agent or workflow. */
  name: string;
  prompt?: string;
  input?: unknown;
  attachments?: EncodedAttachment[];
}

interface Reader {
  stop: AbortController;
  /** Undefined while a message is on its way. */
  runId?: string;
}

/** Reads the runs of one conversation over one connection at a time, since a browser allows just six. */
class Transcript {
  exchanges: readonly Exchange[] = [];
  readonly #conversation: string;
  readonly #listeners = new Set<() => void>();
  #reader: Reader | undefined;
  /** The runs that may have events to read, in the order in which to read them. */
  #behind: string[] = [];
  /** A message whose run has not been seen yet. Sent again, it keeps its id, so that it runs once. */
  #unconfirmed: { text: string; id: string } | undefined;

  constructor(conversation: string) {
    this.#conversation = conversation;
  }

  subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  };

  /** Resolves once the run has begun. Its stream is read on, unless an earlier answer is still arriving. */
  send(message: Message): Promise<void> {
    const text = JSON.stringify(message);
    if (this.#unconfirmed?.text !== text) this.#unconfirmed = { text, id: randomId() };
    const body = { ...message, conversation: this.#conversation, id: this.#unconfirmed.id, follow: true };
    const reader: Reader = { stop: new AbortController() };
    if (!this.#isBusy()) this.#hand(reader);
    return new Promise((resolve, reject) => {
      readEvents("POST api/runs", { body, signal: reader.stop.signal }, (event) => {
        if (reader.runId === undefined) this.#unconfirmed = undefined;
        reader.runId = event.runId;
        resolve();
        if (this.#reader === reader) return this.#take(event);
        if (!this.#exchangeOf(event.runId)) this.#take(event);
        reader.stop.abort();
      })
        .then(() => reject(new Error("The stream ended before the run began.")), reject)
        .finally(() => this.#release(reader));
    });
  }

  /** Takes the conversation's runs as the server lists them, and reads each from where it was left. */
  catchUp(runs: readonly RunSummary[]): void {
    const unread = runs.filter(({ runId }) => !this.#exchangeOf(runId));
    if (unread.length > 0) this.#show([...this.exchanges, ...unread.map(unreadExchange)]);
    const open = runs.filter(({ runId }) => !this.#exchangeOf(runId)?.finished).toReversed();
    // A run that is being worked on keeps the connection until it rests, so it comes after those that have ended.
    this.#behind = [...open.filter((run) => run.finishedAt), ...open.filter((run) => !run.finishedAt)].map(
      ({ runId }) => runId,
    );
    if (!this.#isBusy() && this.#behind.some((runId) => runId !== this.#reader?.runId)) this.#readNext();
  }

  stopReading(): void {
    this.#behind = [];
    this.#hand(undefined);
  }

  #exchangeOf(runId: string | undefined): Exchange | undefined {
    return this.exchanges.find((exchange) => exchange.runId === runId);
  }

  /** A reader that only follows a waiting run may be interrupted. */
  #isBusy(): boolean {
    const exchange = this.#exchangeOf(this.#reader?.runId);
    return this.#reader !== undefined && (!exchange || isWorking(exchange));
  }

  #hand(reader: Reader | undefined): void {
    this.#reader?.stop.abort();
    this.#reader = reader;
  }

  #readNext(): void {
    this.#behind = this.#behind.filter((each) => !this.#exchangeOf(each)?.finished);
    const runId = this.#behind.shift();
    const reader = runId === undefined ? undefined : { stop: new AbortController(), runId };
    this.#hand(reader);
    if (!reader) return;
    const query = { after: this.#exchangeOf(runId)?.cursor, follow: this.#behind.length === 0 };
    readEvents("GET api/runs/:id/events", { id: runId, query, signal: reader.stop.signal }, (event) => {
      if (this.#reader === reader) this.#take(event);
    })
      // The list of runs is read again when the connection is back, and that leads here.
      .catch(() => {})
      .finally(() => this.#release(reader));
  }

  #release(reader: Reader): void {
    if (this.#reader === reader) this.#readNext();
  }

  #take(event: RunEvent): void {
    const known = this.#exchangeOf(event.runId);
    const others = this.exchanges.filter((exchange) => exchange !== known);
    this.#show([...others, advance(event.type === "started" ? undefined : known, event)]);
    if (event.type === "waiting" && this.#behind.some((runId) => runId !== event.runId)) this.#readNext();
  }

  #show(exchanges: Exchange[]): void {
    // Run ids sort by time.
    this.exchanges = exchanges.sort((one, other) => (one.runId < other.runId ? -1 : 1));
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
