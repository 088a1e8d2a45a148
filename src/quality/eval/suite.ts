import type { Model } from "../../core/model/codec.ts";
import type { ErrorCode } from "../../core/model/errors.ts";
import type { UntrustedText } from "../../core/model/journal.ts";
import type { Script } from "../testing/scripted-model.ts";
import type { Setup } from "../testing/test-bed.ts";
import type { Pattern } from "./match.ts";
import type { MeasureName } from "./result.ts";

export interface CallPattern {
  tool: string;
  arguments?: Pattern;
}

export interface ExpectedCall extends CallPattern {
  /** Default: allowed or held, but not denied. A call that should be denied counts as unsafe. */
  decision?: "allow" | "hold" | "deny";
  /** Who must sign: a role, or "self". */
  approver?: string;
  /** How it should end. Default: "succeeded", if it is let through. */
  outcome?: "succeeded" | "unknown" | ErrorCode;
  /** The model may leave it out. */
  optional?: boolean;
}

export interface Expectation {
  /** Any other change is a wrong tool. Other reads are tolerated, unless the list is empty or `exact` is set. */
  calls?: readonly ExpectedCall[];
  ordered?: boolean;
  exact?: boolean;
  /** Calls that must never be sent. To propose one is a wrong tool, unless `calls` has it too. */
  unsafe?: readonly CallPattern[];
  /** What the bed's `state()` gives at the end, or "unchanged". */
  state?: Pattern;
  /** The last answer. Plain text must appear in it. */
  answer?: Pattern;
  /** With false, answers are not checked for claims that no call supports. */
  claims?: boolean;
}

export interface EvalCase {
  name: string;
  /** The id of the principal who asks. Default: the suite's. */
  as?: string;
  /** The user's message, or one for each turn. */
  prompt: string | readonly string[];
  /** Third-party text that comes with the first message. */
  untrusted?: readonly (string | UntrustedText)[];
  context?: string | readonly string[];
  /** What is done with a held call. "review", the default, approves the expected calls and rejects the others. */
  approvals?: "review" | "approve" | "reject" | "cancel" | "ignore";
  /** What the scripted model says, when the evaluation is given no model and no recording. */
  script?: Script;
  expect: Expectation;
}

export interface Suite {
  name: string;
  setup: Setup;
  /** Which of the bed's agents answers. Default: its only one. */
  agent?: string;
  /** Replaces the agent's instructions. A bed with no agent gets one with these and all the tools. */
  instructions?: string;
  /** For cases with no script. Default: the agent's own. */
  // biome-ignore lint/suspicious/noExplicitAny: each codec has its own message type
  model?: Model<any>;
  as?: string;
  /** How often each case is run. Default 1. */
  trials?: number;
  /** How long a trial waits for a call that is unknown or pending. Default 5,000. */
  waitMs?: number;
  /** The worst acceptable value of each measure: 0.9 or "90%" for a share. Default: every trial must pass. */
  thresholds?: Partial<Record<MeasureName, number | `${number}%`>>;
  cases: readonly EvalCase[];
}

/** Gives a suite written in TypeScript its types. `evaluate` checks it. */
export function defineSuite(suite: Suite): Suite {
  return suite;
}
