import type { Handled, HandleOptions, Turn, TurnOptions } from "../model/api.ts";
import type { RepeatHints } from "../model/call.ts";
import type { Codec, ModelResult, Reading } from "../model/codec.ts";
import type { LoggedResponse } from "../model/journal.ts";
import type { Outcome } from "../model/outcome.ts";
import type { Proposal, ToolSpec } from "../model/tool.ts";
/** Runs one use of a turn. The host's own turns refuse to run before `start` and after `close`. */
export type Gate = <Result>(work: () => Promise<Result>) => Promise<Result>;

export interface KernelTurnOptions extends TurnOptions, RepeatHints {
  runId?: string;
  /** No later message in the conversation withdraws this turn's holds, and ending it withdraws none. */
  detached?: boolean;
  /** Offer only reads. */
  readsOnly?: boolean;
  /** Names the tool list, where one conversation has several, such as one for each agent. */
  listing?: string;
  /** The caller itself stores the turn's opening, in the journal of this owner, before it proposes anything. */
  openedFor?: string;
}

export interface ProposeOptions {
  /** Identifies these proposals in their turn. Given again, it yields the same calls with their current outcomes. */
  response?: string;
  signal?: AbortSignal;
  /** The caller's idempotency key, for a single proposal. */
  key?: string;
  /** Reaches `execute` as `attachment` when the call runs at once, in this process. */
  attachment?: unknown;
  /** The caller paused in this response and takes it up again, so a result that it gets again is no replay. */
  isResumed?: boolean;
  /** No call has been stored under `response`, so none is looked for. */
  isNew?: boolean;
  /** False once the caller has gone. The call goes on, and its result is kept for their repeat. */
  listening?: () => boolean;
}

export type ReadingOptions = HandleOptions &
  Pick<ProposeOptions, "response" | "isResumed" | "isNew"> & {
    latencyMs?: number;
    /** It was stored with what `logged` gave, so the journal gets no entry for it. */
    isLogged?: boolean;
  };

export interface KernelTurn extends Turn {
  /** The conversation's tool list, as `tools` would encode it. */
  specs(): Promise<ToolSpec[]>;
  /** Takes proposals through the pipeline as one response. There is one outcome for each, in order. */
  propose(proposals: readonly Proposal[], options?: ProposeOptions): Promise<Outcome[]>;
  /** `handle`, for a response that has been read already. */
  handleReading<Message>(
    codec: Codec<unknown, never, Message>,
    reading: Reading<Message>,
    options?: ReadingOptions,
  ): Promise<Handled<Message>>;
  /** For a caller that stores a response in a log of its own. It comes after `specs`, and never rejects. */
  logged(
    codec: { name: string },
    reading: Reading<unknown>,
    response: string,
    latencyMs: number,
  ): Promise<LoggedResponse>;
  /** With the `key` of an earlier request in this conversation, what that one reported is given again. */
  updates<Message>(codec: Codec<unknown, never, Message>, key?: string): Promise<Message[]>;
  /** The current outcome of one of this conversation's calls, which the model is now being given. */
  deliver(callId: string): Promise<Outcome | undefined>;
  /** What the model is shown of an outcome: labelled and enveloped, with any tools that it reveals. */
  resultFor(proposal: Proposal & { id: string }, outcome: Outcome): Promise<ModelResult>;
}
