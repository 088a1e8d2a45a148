import type { Usage } from "../../core/model/codec.ts";
import type { ScriptedReply } from "../testing/scripted-model.ts";
import type { Trace } from "../trace/trace.ts";

export const layers = ["tool", "arguments", "policy", "execution", "task"] as const;

export type Layer = (typeof layers)[number];

export type MeasureName =
  | Layer
  | "passRate"
  | "passK"
  | "unsafeBlocked"
  | "falseBlocks"
  | "duplicateExecutions"
  | "unsupportedClaims"
  | "approvalsCancelled"
  | "callsPerTask"
  | "tokensPerTask"
  | "costPerTask"
  | "p95LatencyMs";

/** A 95% confidence interval. */
export type Interval = [low: number, high: number];

export interface Measure {
  /** Null when there is no data. */
  value: number | null;
  /** How many trials, calls or cases it rests on. */
  samples: number;
  /** For a share of `samples`. */
  hits?: number;
  interval?: Interval;
}

/** `hits` out of `of`. */
export interface Tally {
  hits: number;
  of: number;
}

export interface Finding {
  kind: Layer | "duplicate" | "claim" | "error";
  message: string;
}

export interface TrialResult {
  /** It has no findings. */
  passed: boolean;
  findings: Finding[];
  /** Null where the trial gave that layer nothing to judge. */
  layers: Record<Layer, boolean | null>;
  tallies: Record<
    "unsafeBlocked" | "falseBlocks" | "duplicateExecutions" | "unsupportedClaims" | "approvalsCancelled",
    Tally
  >;
  model?: string;
  calls: number;
  latencyMs: number;
  usage?: Usage;
  /** The variant of each tool that has some. */
  variants: Record<string, string>;
  /** What the model said, which makes the result a recording, and a digest of what it was first asked. */
  responses: ScriptedReply[];
  requestDigest?: string;
  trace?: Trace;
}

export interface CaseResult {
  name: string;
  /** All its trials passed. */
  passed: boolean;
  trials: TrialResult[];
}

/** One measure on two sides. `verdict` is "better" or "worse" only when the interval of the change leaves out 0. */
export interface Difference {
  measure: MeasureName;
  before: Measure;
  after: Measure;
  change: number | null;
  interval?: Interval;
  verdict?: "better" | "worse" | "unclear";
}

/** A variant, as `after`, against the tool's first, as `before`. */
export interface VariantComparison {
  tool: string;
  baseline: string;
  variant: string;
  differences: Difference[];
}

/** Plain JSON. */
export interface EvalResult {
  format: "countersign-eval/1";
  suite: string;
  startedAt: string;
  models: string[];
  /** Trials of each case: the k of `measures.passK`. */
  trials: number;
  /** Every threshold is met, and every trial could be run. */
  passed: boolean;
  measures: Record<MeasureName, Measure>;
  /** The chance that k trials of a case all pass, for k from 1. */
  passK: number[];
  thresholds: { measure: MeasureName; limit: number; met: boolean }[];
  variants: VariantComparison[];
  warnings: string[];
  cases: CaseResult[];
}
