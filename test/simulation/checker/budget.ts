import { longWindowMs } from "../budget.ts";
import { likenessOf } from "../people/wish.ts";
import { signaturesFor } from "./approvals.ts";

const sumOf = (payments) => payments.reduce((sum, { input }) => sum + input.cents, 0);

/** The payments under `attempt`'s key of the budget that ever took effect, less those that were refunded by `time`. */
function standing({ bank, budget, misjudged }, attempt, time) {
  const keyOf = ({ who }) => budget.per({ principal: { id: who } });
  const isRefunded = (payment) => {
    const alike = (verb) => bank.effects.filter((other) => likenessOf(other) === likenessOf({ ...payment, verb }));
    return alike("refund")[alike("pay").indexOf(payment)]?.at <= time;
  };
  const payments = bank.effects.filter((effect) => effect.verb === "pay" && keyOf(effect) === keyOf(attempt));
  return payments.filter((payment) => !misjudged.has(payment.key) && !isRefunded(payment));
}

/** No payment goes past the limit unless a director was shown so, and what had no effect or was undone is given back. */
export function* overspending(world, { calls, budgets }) {
  const { bank, budget, clockErrorMs } = world;
  if (!budget) return;
  const isLong = budget.window.ms === longWindowMs;
  const isOverage = (attempt) =>
    signaturesFor(world, attempt).some(({ by, hold }) => by === "dan" && hold.preview.budgets?.[0].over);
  const firstAttempts = bank.attempts.filter(({ verb, attempt }) => verb === "pay" && attempt === 1);

  // Each payment fits beside all that were surely charged before it, approved overage included.
  for (const attempt of firstAttempts.filter((each) => !isOverage(each))) {
    const stillCounts = (first) =>
      first?.sentAt < attempt.checkedFrom && first.checkedFrom + budget.window.ms > attempt.sentAt + clockErrorMs;
    const before = standing(world, attempt, attempt.sentAt).filter((payment) =>
      stillCounts(firstAttempts.find(({ key }) => key === payment.key)),
    );
    if (sumOf([...before, attempt]) > budget.limit) yield `over budget: ${attempt.key} was sent`;
  }
  if (!isLong) return;

  // Simultaneous payments fit together, whichever was charged first.
  for (const effect of bank.effects.filter(({ verb }) => verb === "pay")) {
    const made = standing(world, effect, effect.at).filter(
      (other) => other.moment <= effect.moment && !isOverage(other),
    );
    if (sumOf(made) > budget.limit) yield `over budget: ${effect.key} took effect`;
  }
  const charged = calls.filter(
    ({ tool, state, attempts, compensation, error }) =>
      tool.startsWith("pay") &&
      attempts.length > 0 &&
      state !== "repeated" &&
      !error &&
      compensation?.state !== "succeeded",
  );
  const used = budgets[0].uses.reduce((sum, { used }) => sum + Number(used), 0);
  if (used !== sumOf(charged.map((call) => ({ input: call.arguments }))))
    yield `miscounted: the budget has ${used} used by ${charged.length} payments`;
}
