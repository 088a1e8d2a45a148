import { Activity, Download, Search, SearchX, Workflow } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { urlOf } from "../api/client.ts";
import { itemsOf, useApi, usePages } from "../api/queries.ts";
import type { CallState, CallsQuery, ErrorCode, RunStatus } from "../api/wire.ts";
import { refusedStates } from "../overview/charts.tsx";
import { PageHead, Segments, Select, Table } from "../parts/layout.tsx";
import { Ago, StateBadge } from "../parts/marks.tsx";
import { CallBadge, standingOf } from "../parts/standing.tsx";
import { Empty, Loaded, More } from "../parts/states.tsx";
import { Plain, summaryOf } from "../parts/values.tsx";
import { linkTo, setFilter, usePlace } from "../shell/route.ts";
import { useSession } from "../shell/session.ts";
import { useFormat, useText } from "../text/index.ts";
import { useNames } from "../text/reader.ts";
import { AuditStrip } from "./audit-strip.tsx";
import { CallPage } from "./call-page.tsx";
import { lengthOf, periods } from "./periods.ts";
import { RunPage } from "./run-page.tsx";

const callStates: CallState[] = [
  "checking",
  "held",
  "ready",
  "running",
  "unknown",
  "errored",
  "succeeded",
  "repeated",
  "denied",
  "failed",
  "expired",
  "cancelled",
];
const runStatuses: RunStatus[] = ["running", "waiting", "completed", "stopped", "failed"];
const typingPauseMs = 250;
/** The API has no text search of runs, so they are searched here, in its largest pages. */
const searchedRuns = 200;

function SearchBox({ label }: { label: string }): ReactNode {
  const applied = usePlace().query.get("q") ?? "";
  const [typed, setTyped] = useState<string>();
  useEffect(() => {
    if (typed === undefined) return;
    if (typed === applied) return setTyped(undefined);
    const timer = setTimeout(() => setFilter("q", typed), typingPauseMs);
    return () => clearTimeout(timer);
  }, [typed, applied]);
  return (
    <label className="search">
      <Search />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        maxLength={200}
        value={typed ?? applied}
        onChange={(event) => setTyped(event.target.value)}
      />
    </label>
  );
}

function Filter({ name, any, options }: { name: string; any: string; options: [string, string][] }): ReactNode {
  const value = usePlace().query.get(name) ?? "";
  const listed = value === "" || options.some(([option]) => option === value);
  return (
    <Select
      label={any}
      value={value}
      options={[["", any], ...options, ...(listed ? [] : [[value, value] as const])]}
      onChange={(chosen) => setFilter(name, chosen)}
    />
  );
}

function Calls(): ReactNode {
  const t = useText();
  const format = useFormat();
  const { query } = usePlace();
  const filter: CallsQuery = {
    q: query.get("q")?.trim() || undefined,
    tool: query.get("tool") ?? undefined,
    states: query.get("state") ?? undefined,
    code: (query.get("code") as ErrorCode) ?? undefined,
    withinMs: lengthOf(query.get("period")),
  };
  const pages = usePages("GET api/calls", filter);
  const calls = itemsOf(pages.data);
  const nameOf = useNames(pages.data?.pages.flatMap(({ people }) => people));
  const catalogue = useApi("GET api/catalogue", {}, { everyMs: 60_000 }).data;
  const tools = [...(catalogue?.tools.map(({ name }) => name) ?? []), ...(catalogue?.hidden ?? [])].sort();
  const states = callStates.map((each): [string, string] => [each, t.callStates[each]]);
  const { tool, arguments: given, state, principal, when, took } = t.call;
  return (
    <>
      <div className="row wrap filters">
        <SearchBox label={t.activity.search} />
        <Filter name="tool" any={t.activity.anyTool} options={tools.map((name) => [name, name])} />
        <Filter
          name="state"
          any={t.activity.anyState}
          options={[...states, [refusedStates, t.overview.groups.refused]]}
        />
        <Filter name="code" any={t.activity.anyCode} options={Object.entries(t.callCodes)} />
        <Filter name="period" any={t.activity.anyTime} options={periods.map((each) => [each, t.periods[each]])} />
        <a className="button" href={urlOf("GET api/calls.csv", { query: filter })} download>
          <Download /> {t.activity.export}
        </a>
      </div>
      <Loaded query={pages}>
        {() => {
          if (calls.length === 0 && query.size === 0) {
            return <Empty Icon={Activity} title={t.activity.noCalls} hint={t.activity.noCallsHint} />;
          }
          if (calls.length === 0) {
            const hint = pages.hasNextPage ? t.activity.searchOlder : t.activity.noMatchHint;
            return <Empty Icon={SearchX} title={t.activity.noMatch} hint={hint} />;
          }
          return (
            <Table label={t.activity.calls} className="card list" columns={[tool, state, given, principal, when, took]}>
              {calls.map((call) => (
                <tr key={call.id}>
                  <th scope="row">
                    <a className="mono" href={linkTo("activity", "calls", call.id)}>
                      <Plain>{call.tool}</Plain>
                    </a>
                  </th>
                  <td>
                    <CallBadge call={call} />{" "}
                    {call.error && ["denied", "failed"].includes(standingOf(call)) && (
                      <small className="faint">{t.codes[call.error.code]}</small>
                    )}
                  </td>
                  <td className="wide clip muted">
                    <Plain>{summaryOf(call.arguments)}</Plain>
                  </td>
                  <td className="muted">
                    <Plain>{nameOf(call.principal)}</Plain>
                  </td>
                  <td className="faint">
                    <Ago at={call.createdAt} />
                  </td>
                  <td className="faint number">{format.between(call.createdAt, call.settledAt)}</td>
                </tr>
              ))}
            </Table>
          );
        }}
      </Loaded>
      <More pages={pages} />
    </>
  );
}

function Runs(): ReactNode {
  const t = useText();
  const format = useFormat();
  const { query } = usePlace();
  const status = (query.get("status") as RunStatus) ?? undefined;
  const sought = query.get("q")?.trim().toLowerCase() ?? "";
  const limit = sought ? searchedRuns : undefined;
  const pages = usePages("GET api/runs", { status, name: query.get("name") ?? undefined, limit });
  const runs = itemsOf(pages.data).filter(({ runId, name, title, principal }) =>
    [runId, name, title, principal].some((text) => text?.toLowerCase().includes(sought)),
  );
  const noMatchHint = pages.hasNextPage ? t.activity.searchOlder : t.activity.noMatchHint;
  const defined = useApi("GET api/agents", {}, { everyMs: 60_000 }).data;
  const names = [...(defined?.agents ?? []), ...(defined?.workflows ?? [])].map(({ name }) => name);
  const columns = [t.run.name, t.call.state, t.run.request, t.run.kind, t.call.principal, t.call.when, t.call.took];
  return (
    <>
      <div className="row wrap filters">
        <SearchBox label={t.activity.searchRuns} />
        <Filter name="name" any={t.activity.anyName} options={names.map((name) => [name, name])} />
        <Filter
          name="status"
          any={t.activity.anyState}
          options={runStatuses.map((each) => [each, t.callStates[each]])}
        />
      </div>
      <Loaded query={pages}>
        {() =>
          runs.length === 0 ? (
            query.size > 0 ? (
              <Empty Icon={SearchX} title={t.activity.noMatch} hint={noMatchHint} />
            ) : (
              <Empty Icon={Workflow} title={t.activity.noRuns} />
            )
          ) : (
            <Table label={t.activity.runs} className="card list" columns={columns}>
              {runs.map((run) => (
                <tr key={run.runId}>
                  <th scope="row">
                    <a className="mono" href={linkTo("activity", "runs", run.runId)}>
                      {run.name}
                    </a>
                  </th>
                  <td>
                    <StateBadge state={run.status} />
                  </td>
                  <td className="wide clip muted">
                    <Plain>{run.title ?? ""}</Plain>
                  </td>
                  <td className="muted">{t.run.kinds[run.kind]}</td>
                  <td className="muted">{run.principal}</td>
                  <td className="faint">
                    <Ago at={run.createdAt} />
                  </td>
                  <td className="faint number">{format.between(run.createdAt, run.finishedAt)}</td>
                </tr>
              ))}
            </Table>
          )
        }
      </Loaded>
      <More pages={pages} />
    </>
  );
}

export function ActivityPage(): ReactNode {
  const t = useText();
  const { can } = useSession().user;
  const [, given, id] = usePlace().path;
  const list = given === "runs" ? "runs" : "calls";
  if (id) return list === "runs" ? <RunPage key={id} id={id} /> : <CallPage key={id} id={id} />;
  return (
    <div className="page">
      <PageHead title={t.pages.activity} hint={can.operate ? t.activity.everyone : t.activity.own}>
        <Segments
          label={t.pages.activity}
          value={list}
          options={[
            ["calls", t.activity.calls],
            ["runs", t.activity.runs],
          ]}
          onChange={(chosen) => location.assign(linkTo("activity", chosen))}
        />
      </PageHead>
      {can.administer && <AuditStrip />}
      {list === "runs" ? <Runs /> : <Calls />}
    </div>
  );
}
