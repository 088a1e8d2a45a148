/** Who may sign: holders of a role in the requester's tenant, or people named by their ids. */
export type Signers = { role: string; people?: undefined } | { people: readonly string[]; role?: undefined };

/** That many distinct signers (default 1): never the requester, a delegate or an editor. */
export type ApprovalStep = Signers & { count?: number; signedInWithinMs?: number };

/** Once a step has waited `afterMs`, `to` may sign it too. */
export interface Escalation {
  afterMs: number;
  to: Signers;
}

export interface ApprovalTiming {
  /** How long the approval may take, and then be used. Default: the runtime's `approvalTtlMs`. */
  ttlMs?: number;
  /** How often the signers of a waiting step are reminded. Default: never. */
  remindEveryMs?: number;
}

export type ApprovalRule =
  | "never"
  | "self"
  | "if-influenced"
  | (ApprovalStep & ApprovalTiming & { escalate?: Escalation })
  /** In order, and a different person at each step. */
  | ({ steps: readonly ApprovalStep[]; escalate?: Escalation } & ApprovalTiming)
  /** The requester, who may be asked to have signed in recently. */
  | ({ self: true; signedInWithinMs?: number } & ApprovalTiming);

/** Who must sign. With neither `role` nor `people`, it is the requester. */
export interface Requirement {
  role?: string;
  people?: string[];
  count: number;
  signedInWithinMs?: number;
  /** Its place in a chain, from 1. It can be signed only when every lower step is met. */
  step?: number;
  escalate?: Escalation;
}

export function isRequesters({ role, people }: { role?: string; people?: readonly string[] }): boolean {
  return role === undefined && people === undefined;
}

/** How one requirement stands. */
export interface RequirementProgress {
  /** "later" is a step whose turn has not come. */
  state: "met" | "waiting" | "later";
  signedBy: string[];
  /** Those whom it escalates to may sign it too. */
  escalated?: true;
}

/** Why an approval's signers are being told of it. */
export type AwaitingReason = "requested" | "step" | "escalated" | "reminder";

/** For messages and the command line. */
export function describeRequirement({ role, people, count, step }: Requirement): string {
  const named = people && (people.length === count ? people.join(" and ") : `${count} of ${people.join(", ")}`);
  const who = role === undefined ? (named ?? "the requester") : `${count} × ${role}`;
  return step === undefined ? who : `${who} (step ${step})`;
}
