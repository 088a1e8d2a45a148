import type { Call } from "../../src/core/model/call.ts";
import type { Outcome } from "../../src/core/model/outcome.ts";
import { isOpen } from "../../src/core/model/states.ts";
import type { Target } from "./target.ts";

/** What a client was told of one payment. */
export interface Told {
  outcomes: Outcome[];
  approved: boolean;
}

export interface Findings {
  /** Payments that the target made more than once. */
  doubled: string[];
  /** Payments on which the ledger, the target and what a client was told disagree. */
  lost: string[];
  /** Calls that neither ended nor reached an operator. */
  stuck: string[];
}

export function isAtRest(call: Call): boolean {
  return !isOpen(call.state) || (call.state === "unknown" && call.attention !== undefined);
}

function disagreement(
  { outcomes, approved }: Told,
  calls: readonly Call[],
  effects: number,
  applied: Target["applied"],
): string | undefined {
  const succeeded = calls.some(({ state }) => state === "succeeded");
  const unknown = calls.some(({ state }) => state === "unknown");
  for (const outcome of outcomes) {
    const { callId, status } = outcome;
    const isAcknowledged = status !== "failed" && !("safeToRepeat" in outcome);
    if (isAcknowledged && !calls.some(({ id }) => id === callId))
      return `${callId} was acknowledged, and is not stored`;
    if (status === "failed" && applied.has(callId)) return "a client was told that it failed, and the target made it";
    if (status === "succeeded" && effects === 0)
      return "a client was told that it succeeded, and the target never made it";
  }
  if (succeeded && effects === 0) return "the ledger says that it succeeded, and the target never made it";
  if (effects > 0 && !succeeded && !unknown) return "the target made it, and the ledger says that nothing happened";
  if (approved && calls.every(({ attempts }) => attempts.length === 0)) return "it was approved, and never sent";
  return undefined;
}

/** Compares three accounts: the target's, the clients' and the ledger's. */
export function check(
  { effects, applied }: Pick<Target, "effects" | "applied">,
  told: ReadonlyMap<string, Told>,
  calls: readonly Call[],
): Findings {
  const byReference = new Map<unknown, Call[]>();
  for (const call of calls)
    byReference.set(call.arguments.reference, [...(byReference.get(call.arguments.reference) ?? []), call]);
  return {
    doubled: [...effects].filter(([, count]) => count > 1).map(([reference]) => reference),
    lost: [...told].flatMap(([reference, each]) => {
      const problem = disagreement(each, byReference.get(reference) ?? [], effects.get(reference) ?? 0, applied);
      return problem ? `${reference}: ${problem}` : [];
    }),
    stuck: calls.filter((call) => !isAtRest(call)).map(({ id, state, tool }) => `${id}: ${tool} is ${state}`),
  };
}
