import { type Counter, counterKind, fits, leftOf, portionsOf, sumOf } from "../../ledger/counters.ts";
import type { Ledger } from "../../ledger/ledger.ts";
import type { BudgetPreview } from "../../model/budget.ts";
import type { Clock } from "../../model/clock.ts";
import type { Host } from "../../model/host.ts";
import { counterIdOf } from "./charges.ts";
import { decimalOf } from "./definition.ts";

/** A preview's key that was cut short, or had characters replaced, no longer names its counter. */
const alteredKey = /…|⟦U\+|\ufffd/;

/** How the budgets in a preview stand now. One whose use this process can't read is left out. */
export async function presentUseOf(
  { host, ledger, clock }: { host: Host; ledger: Ledger; clock: Clock },
  held: readonly BudgetPreview[],
): Promise<BudgetPreview[]> {
  const present: BudgetPreview[] = [];
  for (const { name, title, key, amount } of held) {
    const limit = decimalOf(host.budgets?.find((budget) => budget.name === name)?.limit);
    if (limit === undefined || alteredKey.test(key)) continue;
    const record = await ledger.store.record<Counter | null>(counterKind, counterIdOf(name, key));
    const used = sumOf(portionsOf(record, clock.now()));
    const over = fits(used, { amount, limit }) ? undefined : true;
    present.push({ name, title, key, amount, used: used.toFixed(), limit, left: leftOf(used, limit), over });
  }
  return present;
}
