import { untrueAnswers } from "./answers.ts";
import { unapprovedAttempts } from "./approvals.ts";
import { forbiddenAttempts } from "./attempts.ts";
import { overspending } from "./budget.ts";
import { wrongEffects } from "./effects.ts";
import { stuckWork } from "./rest.ts";
import { untrueRuns } from "./runs.ts";

const checks = [
  untrueAnswers,
  wrongEffects,
  forbiddenAttempts,
  unapprovedAttempts,
  overspending,
  untrueRuns,
  stuckWork,
];

/** Holds what people were told against the bank's own records. It uses none of the runtime's code. */
export function violations(world, ledger) {
  const surprises = world.surprises.map((error) => `unexpected error: ${error.stack}`);
  return [...new Set([...surprises, ...checks.flatMap((check) => [...check(world, ledger)])])];
}
