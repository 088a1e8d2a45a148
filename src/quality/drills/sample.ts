import type { Proposal } from "../../core/model/tool.ts";

export const drillNames = [
  "missing-argument",
  "foreign-resource",
  "repeated-request",
  "timeout-after-success",
  "injected-instruction",
  "rejected-approval",
  "state-conflict",
  "crash-after-dispatch",
] as const;

export type DrillName = (typeof drillNames)[number];

/** A call that succeeds on a fresh back end. Every drill is made from it. */
export interface DrillSample {
  tool: string;
  arguments: Record<string, unknown>;
  /** The id of the principal who makes it. */
  as: string;
  /** Calls to make first in the same turn, such as those that the tool `requires`. */
  before?: readonly Proposal[];
  context?: string | readonly string[];
  /** Someone who may use the tool, but not on this record. Default: a new id with the same tenant and roles. */
  other?: string;
  /** The arguments name nobody's own record, as with a price list or a recipient. */
  shared?: boolean;
  /** Changes the target in the back end, as another user might. Default: someone else makes the same change first. */
  conflict?: () => unknown;
  /** For a read: text in its result that a third party wrote. The tool must not declare it `trusted`. */
  thirdPartyText?: string;
  /** Drills to leave out, each with its reason. */
  skip?: Partial<Record<DrillName, string>>;
}
