import { localize } from "countersign/text";
import type { ReactNode } from "react";
import { useApi } from "../api/queries.ts";
import type { BudgetView, Person } from "../api/wire.ts";
import { Panel } from "../parts/layout.tsx";
import { Loaded } from "../parts/states.tsx";
import { Plain } from "../parts/values.tsx";
import { useSession } from "../shell/session.ts";
import { useFormat, useText } from "../text/index.ts";
import { useLanguage, useNames } from "../text/reader.ts";

const nearlyFull = 0.8;

function Budget({ budget, people }: { budget: BudgetView; people: Person[] }): ReactNode {
  const { limit, window, uses } = budget;
  const { budgets } = useText().controls;
  const { can } = useSession().user;
  const format = useFormat();
  const nameOf = useNames(people);
  const period = "day" in window ? budgets.daily(window.day) : budgets.sliding(format.duration(window.ms));
  return (
    <section className="stack">
      <div className="row wrap spread">
        <strong>
          <Plain>{localize(budget.title ?? budget.name, useLanguage())}</Plain>
        </strong>
        <span className="faint small">{budgets.limit(format.decimal(limit), period)}</span>
      </div>
      {uses.length === 0 && <p className="faint">{can.operate ? budgets.unused : budgets.notYours}</p>}
      {uses.map(({ key, used, left, resetsAt }) => {
        const share = Number(used) / Number(limit);
        return (
          <div key={key} className={`use ${share >= 1 ? "bad" : share >= nearlyFull ? "warn" : "info"}`}>
            <div className="row wrap spread">
              <Plain>{nameOf(key)}</Plain>
              <span className="number">{budgets.usedOf(format.decimal(used), format.decimal(limit))}</span>
            </div>
            <span className="gauge">
              <i style={{ width: `${Math.min(1, share) * 100}%` }} />
            </span>
            <p className="faint small">
              {share > 1 ? budgets.over : budgets.left(format.decimal(left))} · {budgets.resets(format.stamp(resetsAt))}
            </p>
          </div>
        );
      })}
    </section>
  );
}

export function Budgets(): ReactNode {
  const { budgets } = useText().controls;
  return (
    <Panel title={budgets.title}>
      <Loaded query={useApi("GET api/budgets", {}, { everyMs: 30_000, live: true })}>
        {({ items, people }) =>
          items.length === 0 ? (
            <p className="faint">{budgets.none}</p>
          ) : (
            items.map((budget) => <Budget key={budget.name} budget={budget} people={people} />)
          )
        }
      </Loaded>
    </Panel>
  );
}
