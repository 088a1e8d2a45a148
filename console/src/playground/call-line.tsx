import { ChevronRight } from "lucide-react";
import type { ReactNode } from "react";
import { useApi } from "../api/queries.ts";
import type { CallDetail, Json } from "../api/wire.ts";
import { ApprovalById } from "../approvals/approval.tsx";
import { Alterations } from "../parts/alterations.tsx";
import { Files } from "../parts/files.tsx";
import { StateBadge } from "../parts/marks.tsx";
import { CallBadge, Story, standingOf } from "../parts/standing.tsx";
import { Plain, summaryOf, Value } from "../parts/values.tsx";
import { linkTo } from "../shell/route.ts";
import { SwitchTo } from "../shell/settings.tsx";
import { useText } from "../text/index.ts";
import { useMessage, useNames } from "../text/reader.ts";
import type { ChatCall } from "./exchange.ts";

/** A change that ran can still be undone, and one that was written off can still succeed. */
function mayChange({ state, effect, settledAt }: CallDetail): boolean {
  return settledAt === undefined || (effect !== "read" && (state === "succeeded" || state === "failed"));
}

function Remarks({ call, outcome }: { call: CallDetail; outcome: ChatCall["outcome"] }): ReactNode {
  const { playground } = useText();
  const nameOf = useNames(call.people);
  const { state, approval, attempts, acts, attention } = call;
  const saved = outcome?.status === "succeeded" && outcome.replayed ? outcome : undefined;
  const isNews = state === "succeeded" && !saved;
  const wasRecovered = attempts.length === 1 && attempts[0]?.end !== "succeeded" && !call.accepted && acts.length === 0;
  const said = [
    outcome?.edited && playground.edited,
    isNews && approval && playground.signedBy(approval.signedBy.map(nameOf).join(", ")),
    isNews && wasRecovered && playground.recovered,
    saved && playground.replayed,
    saved?.changedSince && playground.changedSince,
    state === "unknown" && playground.unknown,
  ].filter(Boolean);
  return (
    <div className="remarks muted small">
      {said.length > 0 && (
        <p>
          <Plain>{said.join(" ")}</Plain>
        </p>
      )}
      <Story call={call} />
      {attention === "unknown" && (
        <div className="row wrap spread">
          <p>{playground.escalated}</p>
          <SwitchTo holderOf="operator" to={linkTo("attention")} />
        </div>
      )}
    </div>
  );
}

/** A run's events stop when it ends, and its calls go on. So the line shows the stored call, and not the last event. */
export function CallLine({ call: { tool, outcome, arguments: given } }: { call: ChatCall }): ReactNode {
  const t = useText();
  const messageOf = useMessage();
  const isStored = outcome !== undefined && outcome.status !== "held";
  const { data: call, isError } = useApi(
    "GET api/calls/:id",
    { id: outcome?.callId },
    { enabled: isStored, live: mayChange },
  );
  if (outcome?.status === "held") return <ApprovalById key={outcome.approval.id} id={outcome.approval.id} inline />;
  if (call?.state === "held" && call.approval)
    return <ApprovalById key={call.approval.id} id={call.approval.id} inline />;
  const values = outcome?.edited?.arguments ?? given;
  const isReplay = outcome?.status === "succeeded" && outcome.replayed;

  function badge(): ReactNode {
    if (!outcome) return <StateBadge state="running" />;
    if (call)
      return isReplay && standingOf(call) === "succeeded" ? <StateBadge state="repeated" /> : <CallBadge call={call} />;
    // A call that could not be recorded has only its outcome.
    return isError && <StateBadge state={outcome.status === "pending" ? "running" : outcome.status} />;
  }

  return (
    <div className="chat-call">
      <details>
        <summary className="row">
          <ChevronRight className="chevron" />
          <strong className="mono">
            <Plain>{tool}</Plain>
          </strong>
          <span className="clip faint">
            <Plain>{summaryOf(values)}</Plain>
          </span>
          <span className="push">{badge()}</span>
        </summary>
        <div className="stack">
          <div className="sheet">
            <Value value={values} wording={call?.wording} />
          </div>
          {outcome?.status === "succeeded" && (
            <section className="sheet" aria-label={t.call.result}>
              <Value value={outcome.withheld ?? (outcome.output as Json) ?? null} wording={call?.wording} />
              <Alterations altered={outcome.altered} />
            </section>
          )}
          {call && (
            <a className="small" href={linkTo("activity", "calls", call.id)}>
              {t.call.open}
            </a>
          )}
        </div>
      </details>
      {outcome?.status === "succeeded" && <Files callId={outcome.callId} files={outcome.files} />}
      {call && <Remarks call={call} outcome={outcome} />}
      {isError && outcome?.status === "failed" && (
        <p className="remarks muted small">
          <Plain>{messageOf(outcome.error)}</Plain>
        </p>
      )}
    </div>
  );
}
