import type { JournalBodies } from "../../core/model/journal.ts";
import type { Json } from "../../core/model/json.ts";

/** "repeated" shares an earlier call's result. "undecided" turns on something that the record does not hold. */
export const verdicts = ["allowed", "held", "deferred", "repeated", "refused", "undecided"] as const;
export type Verdict = (typeof verdicts)[number];

export interface RecordedCall {
  /** A stored call's id, or a log's file, line and call number. */
  at: string;
  /** When it was proposed, in epoch milliseconds. A log does not say. */
  time?: number;
  name: string;
  /** Undefined where the record kept none, because they could not be read. */
  arguments: unknown;
  before: Verdict;
  /** What the model was given. Absent if the call never settled. */
  result?: { output: Json } | { error: string };
  /** What `load` gave at the time. */
  target?: Json | undefined;
  client?: string | undefined;
  contexts?: readonly string[] | undefined;
}

export type RecordedStep =
  | ({ kind: "turn"; turn: string } & Pick<JournalBodies["turn"], "prompt" | "untrusted">)
  /** Calls that were proposed together, before any of their results was seen. */
  | { kind: "response"; turn: string; calls: RecordedCall[] };

export interface RecordedConversation {
  id: string;
  principal: { id: string; tenant?: string };
  steps: RecordedStep[];
}

/** A part of the input that could not be read. The rest still is. */
export interface Problem {
  file: string;
  line: number;
  problem: string;
}

export type Traffic = AsyncIterable<RecordedConversation | Problem>;
