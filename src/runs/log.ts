import type { Kernel } from "../core/kernel.ts";
import type { Reading, Usage } from "../core/model/codec.ts";
import type { ErrorCode } from "../core/model/errors.ts";
import type { Json } from "../core/model/json.ts";
import type { Outcome } from "../core/model/outcome.ts";
import type { Principal } from "../core/model/principal.ts";
import type { Entry, EntryQuery, Store } from "../core/model/store.ts";
import type { Told } from "../core/model/text/reader.ts";
import type { Template } from "./agents/template.ts";
import type { RunReason, StepKind } from "./api.ts";
import type { StoredRequest } from "./record.ts";

export interface LoggedRequest extends StoredRequest {
  /** The key of its entry in the journal. The user's prompt and documents are there, and need `withTexts`. */
  opening?: string;
}

/** What all of a history's requests begin with. */
export interface Prefix {
  codec: string;
  /** The text, or the record that many conversations share. */
  instructions: string | { id: string };
}

/** What a run appends, by entry kind. An entry's `turn` is the run's id. With a `template`, messages need `readHistory`. */
export interface LogBodies {
  /** An agent's run began. The first in a history also fixes its `prefix`. */
  prompt: LoggedRequest & { messages: unknown[]; template?: Template; prefix?: Prefix };
  /** The provider would not take the last prompt, so it is left out of later requests. */
  retracted: { reason: RunReason };
  /**
   * The model answered. `response` identifies its proposals to the pipeline. With `nonAnswer`, the reading has no text,
   * and its messages ask the model again.
   */
  answer: {
    response: string;
    reading: Reading<unknown>;
    template?: Template;
    elapsedMs: number;
    /** The trace shows it from here, with this `text` if it must hide some of the model's. */
    traced?: { codec: string; text?: string };
    nonAnswer?: "model_empty" | "model_call_in_text";
  };
  /** Some of the last answer's calls are open, and the run waits for them. */
  open: { ids: string[]; outcomes: Outcome[] };
  /** The model was given one result for each call of the last answer. Here and in `open`, outputs need `withOutputs`. */
  results: { ids: string[]; outcomes: Outcome[]; messages: unknown[]; elapsedMs: number };
  /** The model was told of calls that settled after it had their results. */
  updates: { messages: unknown[] };
  /**
   * The history outgrew the window when it had `madeAt` parts. `messages` now stand for the parts before `from`, and
   * `usage` is what their summary cost. With `hidesOutputs`, some of those parts had been `withheld`.
   */
  compacted: {
    from: number;
    madeAt: number;
    summary?: string;
    messages: unknown[];
    usage?: Usage;
    hidesOutputs?: true;
  };
  /** The provider refused the parts at these places, and took these messages instead. */
  withheld: { [place: number]: unknown[] };

  /** A workflow began. */
  begun: LoggedRequest & { principal: Principal; version: number };
  /** A step began, and may have had its effect. `digest` covers what it was asked to do. */
  step: { name: string; kind: StepKind; digest: string; changes?: boolean; tool?: string; arguments?: Json };
  parked: { name: string; outcome?: Outcome };
  /** The code is given results in the order of these entries, so that a race ends the same way each time. */
  done: StepResult & { name: string };
  event: { name: string; payload: Json };
}

export interface StepResult {
  output?: Json;
  error?: Told & { code: ErrorCode };
  /** The call's outcome. Its `output` is left to the field above. */
  outcome?: Outcome;
  /** The sequence of the event that the step took. */
  took?: number;
  /** The output that the code is given, encrypted, where it holds what `output` must not show. */
  sealedOutput?: string;
  /** What was removed from a call's result, encrypted. */
  sealedRemoved?: string;
}

/** What a log keeps of a refusal or of another error. */
export function loggedError({ code, message, phrase }: Told & { code: ErrorCode }): Told & { code: ErrorCode } {
  return { code, message, phrase };
}

export type LogKind = keyof LogBodies;
export type LogEntry<Kind extends LogKind = LogKind> = {
  [Each in Kind]: Entry<LogBodies[Each]> & { kind: Each };
}[Kind];

const pageSize = 1000;

export async function* pagesOfEntries<Body>(
  store: Store,
  query: Omit<EntryQuery, "limit">,
): AsyncGenerator<Entry<Body>[]> {
  for (let { afterSequence } = query; ; ) {
    const page = await store.entries<Body>({ ...query, afterSequence, limit: pageSize });
    yield page;
    if (page.length < pageSize) return;
    afterSequence = page.at(-1)?.sequence;
  }
}

export async function readLog<Kind extends LogKind = LogKind>(
  kernel: Kernel,
  stream: string,
  { afterSequence, kinds }: { afterSequence?: number; kinds?: readonly Kind[] } = {},
): Promise<LogEntry<Kind>[]> {
  const entries: Entry[] = [];
  for await (const page of pagesOfEntries(kernel.store, { stream, afterSequence, kinds })) entries.push(...page);
  return entries as LogEntry<Kind>[];
}
