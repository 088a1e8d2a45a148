import type { Kernel } from "../core/kernel.ts";
import type { Reading, Usage } from "../core/model/codec.ts";
import type { ErrorCode } from "../core/model/errors.ts";
import type { Json } from "../core/model/json.ts";
import type { Outcome } from "../core/model/outcome.ts";
import type { Principal } from "../core/model/principal.ts";
import type { Entry } from "../core/model/store.ts";
import type { Told } from "../core/model/text/reader.ts";
import type { RunReason, StepKind } from "./api.ts";
import type { StoredRequest } from "./record.ts";

/** What a run appends, by entry kind. An entry's `turn` is the run's id. */
export interface LogBodies {
  /** An agent's run began. The first in a history also fixes its `prefix`. */
  prompt: StoredRequest & { messages: unknown[]; prefix?: { codec: string; instructions: string } };
  /** The provider would not take the last prompt, so it is left out of later requests. */
  retracted: { reason: RunReason };
  /**
   * The model answered. `response` identifies its proposals to the pipeline. With `nonAnswer`, the reading has no text,
   * and its messages ask the model again.
   */
  answer: {
    response: string;
    reading: Reading<unknown>;
    elapsedMs: number;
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
   * `usage` is what their summary cost.
   */
  compacted: { from: number; madeAt: number; summary?: string; messages: unknown[]; usage?: Usage };

  /** A workflow began. */
  begun: StoredRequest & { principal: Principal; version: number };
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

export type LogKind = keyof LogBodies;
export type LogEntry<Kind extends LogKind = LogKind> = {
  [Each in Kind]: Entry<LogBodies[Each]> & { kind: Each };
}[Kind];

const pageSize = 1000;

export async function readLog<Kind extends LogKind = LogKind>(
  kernel: Kernel,
  stream: string,
  { afterSequence, kinds }: { afterSequence?: number; kinds?: readonly Kind[] } = {},
): Promise<LogEntry<Kind>[]> {
  const entries: Entry[] = [];
  for (;;) {
    const after = entries.at(-1)?.sequence ?? afterSequence;
    const page = await kernel.store.entries({ stream, afterSequence: after, kinds, limit: pageSize });
    entries.push(...page);
    if (page.length < pageSize) return entries as LogEntry<Kind>[];
  }
}
