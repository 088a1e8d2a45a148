import { budgetsOf, chargeFor, type Spending, spendingOf, sumOf } from "../../core/dry-run.ts";
import type { BudgetContext, Charge } from "../../core/model/budget.ts";
import type { Host } from "../../core/model/host.ts";
import type { GuardServices } from "../../core/tools/guard.ts";

type Spent = Pick<Charge, "until" | "amount"> & { from: number };

/** What the replayed calls have spent, across conversations. */
export class Spendings {
  readonly #byCounter = new Map<string, Spent[]>();

  /** Conversations come in the order of their first calls, so what lapsed before this one began is never needed again. */
  forgetBefore(time: number): void {
    for (const [counter, spent] of this.#byCounter) {
      const counting = spent.filter(({ until }) => until > time);
      if (counting.length > 0) this.#byCounter.set(counter, counting);
      else this.#byCounter.delete(counter);
    }
  }

  async judge(services: GuardServices & { host: Host }, context: BudgetContext, now: number): Promise<Spending[]> {
    const spendings: Spending[] = [];
    for (const budget of budgetsOf(services.host, context.tool)) {
      const charge = await chargeFor(services, budget, context, now);
      spendings.push(await spendingOf(services, budget, context, charge, { portions: this.#beside(charge, now), now }));
    }
    return spendings;
  }

  charge(spendings: readonly Spending[], now: number): void {
    for (const { counter, until, amount } of spendings.map(({ charge }) => charge)) {
      this.#byCounter.set(counter, [...(this.#byCounter.get(counter) ?? []), { from: now, until, amount }]);
    }
  }

  /** A conversation that was replayed earlier may have spent later, so this takes the fullest moment that the charge spans. */
  #beside({ counter, until }: Charge, now: number): Spent[] {
    const spent = this.#byCounter.get(counter) ?? [];
    const moments = [now, ...spent.map(({ from }) => from).filter((from) => from > now && from < until)];
    return moments
      .map((moment) => spent.filter((each) => each.from <= moment && moment < each.until))
      .reduce((fullest, next) => (sumOf(next).gt(sumOf(fullest)) ? next : fullest))
      .sort((left, right) => left.until - right.until);
  }
}
