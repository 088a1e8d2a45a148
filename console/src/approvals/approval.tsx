import { ApprovalPreview, Signatures } from "countersign/react";
import { renderApproval, type ShownApproval } from "countersign/text";
import { Clock } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useApi } from "../api/queries.ts";
import type { ApprovalDetail } from "../api/wire.ts";
import { Ago, Avatar, Badge, EffectBadge, useNow } from "../parts/marks.tsx";
import { CallBadge, Mismatch } from "../parts/standing.tsx";
import { Loaded } from "../parts/states.tsx";
import { Plain } from "../parts/values.tsx";
import { linkTo } from "../shell/route.ts";
import { useFormat, useText } from "../text/index.ts";
import { useLanguage } from "../text/reader.ts";
import { BudgetsNow } from "./budgets-now.tsx";
import { Decision } from "./decision.tsx";
import { History } from "./history.tsx";

const urgentMs = 15 * 60_000;

function TimeLeft({ until }: { until: string }): ReactNode {
  const t = useText();
  const format = useFormat();
  const leftMs = Date.parse(until) - useNow(1000);
  return (
    <Badge tone={leftMs < urgentMs ? "warn" : "plain"}>
      <Clock />
      <time dateTime={until} title={format.moment(until)}>
        {leftMs > 0 ? t.approval.left(format.roughly(leftMs)) : t.callStates.expired}
      </time>
    </Badge>
  );
}

export function useShown(approval: ApprovalDetail): ShownApproval {
  return renderApproval(approval, useLanguage(), { names: approval.displayNames });
}

interface Placement {
  /** In a chat, where the asker and their words are already on the page. */
  inline?: boolean;
  /** The link to the next approval in the list. */
  next?: string;
}

function ApprovalDocument({ approval, inline, next }: Placement & { approval: ApprovalDetail }): ReactNode {
  const t = useText();
  const [seenDigest, setSeenDigest] = useState(approval.digest);
  const { preview, call, about } = approval;
  const shown = useShown(approval);
  const language = useLanguage();
  const { heading, requester, delegate } = shown;
  return (
    <article className={`approval ${inline ? "inline" : ""}`} aria-label={heading}>
      <header>
        <div className="row spread wrap">
          <h2>
            <Plain>{heading}</Plain>
          </h2>
          {call.state === "held" ? <TimeLeft until={approval.expiresAt} /> : <CallBadge call={call} />}
        </div>
        <div className="row wrap faint">
          <code>{approval.tool}</code>
          {preview.resource && (
            <code title={t.approval.target}>
              <Plain>{preview.resource}</Plain>
            </code>
          )}
          {call.effect && <EffectBadge effect={call.effect} />}
          {about?.canUndo && !call.compensation && !preview.irreversible && <Badge>{t.approval.undoable}</Badge>}
        </div>
      </header>

      {!inline && (
        <div className="asker">
          <Avatar name={requester} />
          <div>
            <p>
              <strong>
                <Plain>{requester}</Plain>
              </strong>{" "}
              <span className="faint">
                {delegate && <Plain>{`${t.approval.through(delegate)} · `}</Plain>}
                <Ago at={approval.requestedAt} />
              </span>
            </p>
            {approval.said && (
              <blockquote>
                <Plain>{approval.said}</Plain>
              </blockquote>
            )}
          </div>
        </div>
      )}

      <Mismatch call={call} />
      <ApprovalPreview shown={shown} language={language} hrefOfCall={(id) => linkTo("activity", "calls", id)}>
        {approval.budgetsNow && <BudgetsNow id={approval.id} />}
        <History approval={approval} />
      </ApprovalPreview>
      {!(inline && approval.can.decide && approval.requirements.length === 1) && (
        <Signatures shown={shown} isHeld={call.state === "held"} />
      )}

      {!inline && (
        <p className="row wrap faint small">
          <a href={linkTo("activity", "calls", approval.callId)}>{t.call.open}</a>
          <span title={approval.digest}>
            {t.approval.digest} <code>{approval.digest.slice(0, 16)}</code>
          </span>
        </p>
      )}
      <Decision approval={approval} seenDigest={seenDigest} onSeen={() => setSeenDigest(approval.digest)} next={next} />
    </article>
  );
}

function Replacement({ callId }: { callId: string }): ReactNode {
  return (
    <Loaded query={useApi("GET api/calls/:id", { id: callId })}>
      {(call) => (call.approval ? <ApprovalById id={call.approval.id} inline /> : <CallBadge call={call} />)}
    </Loaded>
  );
}

export function ApprovalById({ id, ...placement }: Placement & { id: string }): ReactNode {
  return (
    <Loaded query={useApi("GET api/approvals/:id", { id })}>
      {(approval) => {
        // A chat shows what became of the proposal. The inbox stays on the version that its address names.
        const replacement = placement.inline && approval.call.replacedBy;
        if (replacement) return <Replacement callId={replacement} />;
        return <ApprovalDocument key={id} approval={approval} {...placement} />;
      }}
    </Loaded>
  );
}
