import { ChartColumn } from "lucide-react";
import type { ReactNode } from "react";
import { lengthOf, periods } from "../activity/periods.ts";
import { useApi } from "../api/queries.ts";
import type { ErrorCode, Figures, Overview } from "../api/wire.ts";
import { PageHead, Panel, Segments, Select, Table } from "../parts/layout.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { linkTo, setFilter, usePlace } from "../shell/route.ts";
import { useSession } from "../shell/session.ts";
import { useFormat, useText } from "../text/index.ts";
import { type Bar, Bars, grouped, Legend, refusedStates, Shares, Volume } from "./charts.tsx";

const barsShown = 8;
const everyMs = 15_000;
const { timeZone } = Intl.DateTimeFormat().resolvedOptions();

function longestFirst(bars: Bar[]): Bar[] {
  return bars.toSorted((one, other) => other.value - one.value);
}

/** The headline figures, as label and text. The tiles and the table show the same ones. */
function useHeadlines(): (figures: Figures) => [string, string][] {
  const { overview } = useText();
  const { count, duration, money } = useFormat();
  return ({ calls, states, refusals, medianApprovalMs, p95LatencyMs, cost }) => [
    [overview.calls, count(calls)],
    [overview.refusals, count(Object.values(refusals).reduce((sum, each) => sum + each, 0))],
    [overview.replays, count(states.repeated ?? 0)],
    [overview.timeToApprove, medianApprovalMs === null ? "—" : duration(medianApprovalMs)],
    [overview.latency, p95LatencyMs === null ? "—" : duration(p95LatencyMs)],
    [overview.cost, cost === null ? "—" : money(cost)],
  ];
}

function Report({ overview, filter }: { overview: Overview; filter: Record<string, string> }): ReactNode {
  const t = useText();
  const format = useFormat();
  const headlines = useHeadlines();
  const { total, tools, other } = overview;
  const rows = tools.flatMap((tool) => [
    { figures: tool as Figures, name: tool.tool, label: tool.tool, variant: false },
    ...tool.variants.map((each) => ({
      figures: each,
      name: each.variant || t.overview.noVariant,
      label: `${tool.tool} · ${each.variant || t.overview.noVariant}`,
      variant: true,
    })),
  ]);
  if (other.calls > 0 || other.cost !== null)
    rows.push({ figures: other, name: t.overview.other, label: t.overview.other, variant: false });
  function byTool(measure: (figures: Figures) => number | null | undefined, fill?: Bar["fill"]): Bar[] {
    const bars = rows.map(({ label, figures }) => ({ label, value: measure(figures) ?? -1, fill }));
    return longestFirst(bars.filter(({ value }) => value >= 0)).slice(0, barsShown);
  }
  const outcomes = grouped(total.states).map(([fill, value]) => ({ label: t.overview.groups[fill], value, fill }));
  const refusals = Object.entries(total.refusals).map(([code, value]): Bar => {
    const href = `${linkTo("activity")}?${new URLSearchParams({ ...filter, state: refusedStates, code })}`;
    return { label: t.codes[code as ErrorCode], value, fill: "refused", href };
  });
  const charts: [string, Bar[], (value: number) => string][] = [
    [t.overview.outcomes, longestFirst(outcomes.filter(({ value }) => value > 0)), format.count],
    [t.overview.refusalsByCode, longestFirst(refusals), format.count],
    [t.overview.timeToApprove, byTool((figures) => figures.medianApprovalMs), format.duration],
    [t.overview.latency, byTool((figures) => figures.p95LatencyMs), format.duration],
    [t.overview.replays, byTool((figures) => figures.states.repeated, "repeated"), format.count],
    [t.overview.cost, byTool((figures) => figures.cost), format.money],
  ];
  return (
    <>
      <dl className="card tiles">
        {headlines(total).map(([label, text]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{text}</dd>
          </div>
        ))}
      </dl>
      <Panel title={t.overview.volume} aside={<Legend />}>
        <Volume overview={overview} />
      </Panel>
      <div className="charts">
        {charts.map(([title, bars, formatValue]) => (
          <Panel key={title} title={title}>
            <Bars bars={bars} format={formatValue} />
          </Panel>
        ))}
      </div>
      <Table
        label={t.overview.byTool}
        className="card figures"
        columns={[t.overview.byTool, t.overview.outcomes, ...headlines(total).map(([label]) => label)]}
      >
        {rows.map(({ figures, name, label, variant }) => (
          <tr key={label} className={variant ? "variant" : undefined}>
            <th scope="row" className="mono">
              {name}
            </th>
            <td>
              <Shares states={figures.states} />
            </td>
            {headlines(figures).map(([column, text]) => (
              <td key={column} className="number">
                {text}
              </td>
            ))}
          </tr>
        ))}
      </Table>
    </>
  );
}

export function OverviewPage(): ReactNode {
  const t = useText();
  const { query } = usePlace();
  // A demonstration is minutes old, so a day of it would be one bar.
  const usual = useSession().people ? "hour" : "day";
  const period = periods.find((each) => each === query.get("period")) ?? usual;
  const tool = query.get("tool") ?? undefined;
  const withinMs = lengthOf(period);
  const format = useFormat();
  const all = useApi("GET api/overview", { query: { withinMs, timeZone } }, { everyMs });
  const chosen = useApi("GET api/overview", { query: { withinMs, timeZone, tool } }, { everyMs });
  const names = new Set([...(all.data?.tools.map((each) => each.tool) ?? []), ...(tool ? [tool] : [])]);
  return (
    <div className="page">
      <PageHead
        title={t.pages.overview}
        hint={chosen.data ? t.overview.since(format.stamp(chosen.data.from)) : t.overview.hint}
      >
        <Select
          label={t.call.tool}
          value={tool ?? ""}
          options={[["", t.activity.anyTool], ...[...names].map((name) => [name, name] as const)]}
          onChange={(name) => setFilter("tool", name)}
        />
        <Segments
          label={t.overview.period}
          value={period}
          options={periods.map((each) => [each, t.periods[each]])}
          onChange={(each) => setFilter("period", each)}
        />
      </PageHead>
      <Loaded query={chosen}>
        {(overview) =>
          overview.total.calls === 0 ? (
            <Empty Icon={ChartColumn} title={t.overview.empty} hint={t.activity.noCallsHint} />
          ) : (
            <Report overview={overview} filter={{ period, ...(tool && { tool }) }} />
          )
        }
      </Loaded>
    </div>
  );
}
