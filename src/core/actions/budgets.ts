import Big from "big.js";
import { type Asker, hasOperatorRole, personOf } from "../access/person.ts";
import { isoTime } from "../access/views.ts";
import { type Counter, counterKind, leftOf, portionsOf, sumOf } from "../ledger/counters.ts";
import type { BudgetView } from "../model/budget.ts";
import type { Store, StoredRecord } from "../model/store.ts";
import type { PipelineServices } from "../pipeline/services.ts";
import { counterIdOf } from "../rules/budgets/charges.ts";
import { decimalOf } from "../rules/budgets/definition.ts";

const pageSize = 1000;
const mostUses = 200;

async function countersInUse(store: Store, tenant: string | undefined): Promise<StoredRecord<Counter | null>[]> {
  const records: StoredRecord<Counter | null>[] = [];
  for (;;) {
    const cursor = records.at(-1)?.id;
    const page = await store.findRecords<Counter>({
      kind: counterKind,
      state: "used",
      tenant,
      cursor,
      limit: pageSize,
    });
    records.push(...page);
    if (page.length < pageSize) return records;
  }
}

/**
 * Each budget with its 200 most used keys. An operator sees those of their tenant, and anyone else the one that is their
 * own id. A budget that this process does not have is listed as it was when it was last charged.
 */
export async function listBudgets(services: PipelineServices, asker: Asker): Promise<BudgetView[]> {
  const {
    ledger: { store },
    clock,
    host: { budgets = [] },
  } = services;
  const person = await personOf(services, asker);
  if (!person) return [];
  const records =
    person.operator || hasOperatorRole(services, person)
      ? await countersInUse(store, person.operator ? undefined : (person.principal.tenant ?? ""))
      : await Promise.all(
          budgets.map(({ name }) => store.record<Counter | null>(counterKind, counterIdOf(name, person.principal.id))),
        );
  const views = new Map<string, BudgetView>(
    budgets.map(({ name, title, limit, window }) => [
      name,
      { name, title, limit: decimalOf(limit) ?? "0", window, uses: [] },
    ]),
  );
  for (const record of records.toSorted((left, right) => (right?.dueAt ?? 0) - (left?.dueAt ?? 0))) {
    const portions = portionsOf(record, clock.now());
    const last = portions.at(-1);
    if (!record?.body || !last) continue;
    const { name, key, limit, window } = record.body;
    const view = views.get(name) ?? { name, limit, window, uses: [] };
    const used = sumOf(portions);
    view.uses.push({ key, used: used.toFixed(), left: leftOf(used, view.limit), resetsAt: isoTime(last.until) });
    views.set(name, view);
  }
  return [...views.values()].map((view) => ({
    ...view,
    uses: view.uses.sort((left, right) => new Big(right.used).cmp(left.used)).slice(0, mostUses),
  }));
}
