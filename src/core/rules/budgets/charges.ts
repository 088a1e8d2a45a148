import { type Counter, counterKind, fits, leftOf, portionsOf, sumOf } from "../../ledger/counters.ts";
import type { Ledger } from "../../ledger/ledger.ts";
import type { ApprovalRule } from "../../model/approval-rule.ts";
import type { Budget, BudgetContext, BudgetPreview, Charge } from "../../model/budget.ts";
import { nameOf } from "../../model/digest.ts";
import { type Refusal, refuse } from "../../model/errors.ts";
import type { Host } from "../../model/host.ts";
import type { Note } from "../../model/outcome.ts";
import { say } from "../../model/text/phrase.ts";
import { revealInvisibleText } from "../../results/invisible.ts";
import { clip } from "../../results/text.ts";
import { checkedRule } from "../../tools/approval-rule.ts";
import { isText } from "../../tools/field-rules.ts";
import { type GuardServices, guard } from "../../tools/guard.ts";
import { decimalOf } from "./definition.ts";
import { countsUntil } from "./window.ts";

/** What a call would take from one budget, and how that budget stands. */
export interface Spending {
  charge: Charge;
  preview: BudgetPreview;
  /** Who must approve it, if it does not fit. */
  over?: ApprovalRule;
}

type Portions = ReturnType<typeof portionsOf>;

const longestKey = 200;

export function counterIdOf(budget: string, key: string): string {
  return nameOf(budget, key);
}

export function budgetsOf({ budgets = [] }: Pick<Host, "budgets">, tool: string): Budget[] {
  return budgets.filter(({ amounts }) => Object.hasOwn(amounts, tool));
}

export async function chargeFor(
  services: GuardServices,
  budget: Budget,
  context: BudgetContext,
  now: number,
): Promise<Charge> {
  const { name, amounts, per, window } = budget;
  const amount = decimalOf(await guard(services, "amounts", () => amounts[context.tool]?.(context)));
  if (amount === undefined) {
    throw refuse(
      "INVALID_ARGUMENT",
      `The budget "${name}" counts this call's amount, which must be a number, 0 or more.`,
    );
  }
  const key: unknown = per ? await guard(services, "per", () => per(context)) : context.principal.id;
  if (!isText(key) && !Number.isFinite(key)) {
    throw refuse("INTERNAL", `The budget "${name}" cannot count this call: its "per" must return text or a number.`);
  }
  const counter = counterIdOf(name, String(key));
  const limit = decimalOf(budget.limit) ?? "0";
  return {
    name,
    counter,
    key: revealInvisibleText(clip(String(key), longestKey).toWellFormed()),
    amount,
    limit,
    window,
    until: countsUntil(window, now),
  };
}

const overRefusals = new WeakSet<Refusal>();

/** Such a refusal says when to try again, but is no passing fault for a waiting call to sit out. */
export function isOverBudget(refusal: Refusal): boolean {
  return overRefusals.has(refusal);
}

function overRefusal({ name, title, amount, limit }: BudgetPreview, portions: Portions, now: number): Refusal {
  const left = leftOf(sumOf(portions), limit);
  const freeing = portions.find((_, index) => fits(sumOf(portions.slice(index + 1)), { amount, limit }));
  const resetsAt = (freeing ?? portions.at(-1))?.until;
  const at = resetsAt === undefined ? undefined : new Date(resetsAt).toISOString();
  const why = say("budget_spent", { name, title, amount, limit, left, neverFits: !freeing, at });
  const refusal = freeing
    ? refuse("RATE_LIMITED", why, { retryAfterMs: Math.ceil(freeing.until - now) })
    : refuse("RATE_LIMITED", why, { retryable: false });
  overRefusals.add(refusal);
  return refusal;
}

/** Judges a charge against what its counter holds. Refuses one that does not fit, unless someone may approve that. */
export async function spendingOf(
  services: GuardServices,
  { over, title }: Budget,
  context: BudgetContext,
  charge: Charge,
  { portions, now }: { portions: Portions; now: number },
): Promise<Spending> {
  const { name, key, amount, limit } = charge;
  const used = sumOf(portions);
  const preview = {
    name,
    ...(title && { title }),
    key,
    amount,
    used: used.toFixed(),
    limit,
    left: leftOf(used, limit),
  };
  if (fits(used, charge)) return { charge, preview };
  if (over === undefined) throw overRefusal(preview, portions, now);
  const rule =
    typeof over === "function"
      ? checkedRule(await guard(services, "over", () => over(context)), `The budget "${name}"`, "over")
      : over;
  return { charge: { ...charge, over: true }, preview: { ...preview, over: true }, over: rule };
}

/** Only a look: the counters are checked again in the commit that charges them. */
export async function spendingsFor(
  services: GuardServices & { ledger: Ledger; host: Host },
  context: BudgetContext,
): Promise<Spending[]> {
  const spendings: Spending[] = [];
  for (const budget of budgetsOf(services.host, context.tool)) {
    const charge = await chargeFor(services, budget, context, services.clock.now());
    const record = await services.ledger.store.record<Counter | null>(counterKind, charge.counter);
    const now = services.clock.now();
    spendings.push(await spendingOf(services, budget, context, charge, { portions: portionsOf(record, now), now }));
  }
  return spendings;
}

export function budgetNote({ key: _, over, ...spent }: BudgetPreview): Note {
  return { kind: "budget", ...say(over ? "over_budget" : "within_budget", spent) };
}
