import { localize } from "countersign/text";
import { ChevronRight } from "lucide-react";
import type { ReactNode } from "react";
import { RunEnding, Steps } from "../activity/steps.tsx";
import { useApi } from "../api/queries.ts";
import type { CallState, Json, Outcome } from "../api/wire.ts";
import { ApprovalById } from "../approvals/approval.tsx";
import { Alterations } from "../parts/alterations.tsx";
import { Files } from "../parts/files.tsx";
import { StateBadge } from "../parts/marks.tsx";
import { Plain, summaryOf, Value } from "../parts/values.tsx";
import { linkTo } from "../shell/route.ts";
import { SwitchTo } from "../shell/settings.tsx";
import { useText } from "../text/index.ts";
import { useLanguage } from "../text/reader.ts";
import { AttachmentNames } from "./attachments.tsx";
import type { ChatCall, Exchange } from "./exchange.ts";

function stateOf(outcome: Outcome | undefined): CallState {
  if (!outcome || outcome.status === "pending") return "running";
  if (outcome.status === "succeeded" && outcome.replayed) return "repeated";
  if (outcome.status !== "failed") return outcome.status;
  const states: Record<string, CallState> = {
    CANCELLED: "cancelled",
    EXPIRED: "expired",
    UNAVAILABLE: "failed",
    TIMEOUT: "failed",
    INTERNAL: "failed",
  };
  return states[outcome.error.code] ?? "denied";
}

/** How a call that was held came to succeed. */
function Aftermath({ approvalId }: { approvalId: string }): ReactNode {
  const { playground, approval: words } = useText();
  const language = useLanguage();
  const approval = useApi("GET api/approvals/:id", { id: approvalId }, { everyMs: Number.POSITIVE_INFINITY }).data;
  if (approval?.call.replacedBy) return <p className="muted small">{words.edited}</p>;
  if (approval?.call.state !== "succeeded") return null;
  const { signedBy, displayNames, call } = approval;
  const recovered = call.attempts.length === 1 && call.attempts[0]?.end !== "succeeded";
  return (
    <p className="muted small">
      <Plain>
        {playground.signedBy(signedBy.map((id) => localize(displayNames.people?.[id] ?? id, language)).join(", "))}
      </Plain>{" "}
      {recovered && playground.recovered}
    </p>
  );
}

/** The run's events do not say when an unknown call is handed to an operator, so this reads the call itself. */
function Escalation({ callId }: { callId: string }): ReactNode {
  const t = useText();
  const call = useApi("GET api/calls/:id", { id: callId }).data;
  if (call?.attention !== "unknown") return null;
  return (
    <div className="row wrap spread escalation">
      <p className="small">{t.playground.escalated}</p>
      <SwitchTo holderOf="operator" to={linkTo("attention")} />
    </div>
  );
}

function CallLine({ call: { tool, outcome, approvalId, arguments: given } }: { call: ChatCall }): ReactNode {
  const t = useText();
  if (outcome?.status === "held") return <ApprovalById key={outcome.approval.id} id={outcome.approval.id} inline />;
  const state = stateOf(outcome);
  const values = outcome?.edited?.arguments ?? given;
  const remark =
    (state === "repeated" && t.playground.replayed) ||
    (state === "unknown" && t.playground.unknown) ||
    (outcome?.status === "failed" && outcome.error.message);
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
          <span className="push">
            <StateBadge state={state} />
          </span>
        </summary>
        <div className="stack">
          <div className="sheet">
            <Value value={values} />
          </div>
          {outcome?.status === "succeeded" && (
            <section className="sheet" aria-label={t.call.result}>
              <Value value={outcome.withheld ?? (outcome.output as Json) ?? null} />
              <Alterations altered={outcome.altered} />
            </section>
          )}
          {outcome && (
            <a className="small" href={linkTo("activity", "calls", outcome.callId)}>
              {t.call.open}
            </a>
          )}
        </div>
      </details>
      {outcome?.status === "succeeded" && <Files callId={outcome.callId} files={outcome.files} />}
      {approvalId && state === "succeeded" && <Aftermath approvalId={approvalId} />}
      {remark && (
        <p className="muted small">
          <Plain>{remark}</Plain>
        </p>
      )}
      {outcome?.status === "unknown" && <Escalation callId={outcome.callId} />}
    </div>
  );
}

function WorkflowProgress({ runId }: { runId: string }): ReactNode {
  const t = useText();
  const run = useApi("GET api/runs/:id", { id: runId }).data;
  if (!run) return null;
  return (
    <>
      <div className="card panel">
        <div className="row">
          <strong className="mono">{run.name}</strong>
          <StateBadge state={run.status} />
          <a className="small push" href={linkTo("activity", "runs", runId)}>
            {t.run.open}
          </a>
        </div>
        <Steps steps={run.steps} />
        {run.output !== undefined && (
          <div className="sheet">
            <Value value={run.output} />
            <Alterations altered={run.altered} />
          </div>
        )}
      </div>
      {run.waitingFor.map(
        (wait) => wait.type === "approval" && <ApprovalById key={wait.approvalId} id={wait.approvalId} inline />,
      )}
    </>
  );
}

export function ExchangeView({ exchange }: { exchange: Exchange }): ReactNode {
  const t = useText();
  const { runId, prompt, attachments = [], workflow, parts, draft, waiting, finished } = exchange;
  return (
    <div className="exchange">
      {prompt && (
        <p className="bubble">
          <Plain>{prompt}</Plain>
        </p>
      )}
      <AttachmentNames names={attachments.map(({ name, id }) => name ?? id)} />
      {workflow ? (
        <WorkflowProgress runId={runId} />
      ) : (
        Object.entries(draft ? [...parts, { kind: "text" as const, text: draft }] : parts).map(([position, part]) =>
          part.kind === "call" ? (
            <CallLine key={position} call={part} />
          ) : (
            <p key={position} className="answer">
              <Plain>{part.text}</Plain>
            </p>
          ),
        )
      )}
      {finished && <RunEnding run={finished} />}
      {!finished && !waiting && !draft && (
        <span className="working" role="img" aria-label={t.playground.working}>
          <i />
          <i />
          <i />
        </span>
      )}
    </div>
  );
}
