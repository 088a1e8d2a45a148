import { useMutation } from "@tanstack/react-query";
import { ArrowRight, Check, Pencil, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { api } from "../api/client.ts";
import { useApi } from "../api/queries.ts";
import type { ApprovalDetail } from "../api/wire.ts";
import { Confirm, ReasonField, reasonIn } from "../parts/layout.tsx";
import { Notice, tones } from "../parts/marks.tsx";
import { Refused } from "../parts/states.tsx";
import { Plain } from "../parts/values.tsx";
import { linkTo } from "../shell/route.ts";
import { signInUrl, useSession } from "../shell/session.ts";
import { SwitchTo } from "../shell/settings.tsx";
import { useText } from "../text/index.ts";
import { EditDialog } from "./edit-dialog.tsx";

function ReplacementLink({ callId }: { callId: string }): ReactNode {
  const t = useText();
  const call = useApi("GET api/calls/:id", { id: callId }).data;
  if (!call) return null;
  const href = call.approval ? linkTo("inbox", call.approval.id) : linkTo("activity", "calls", callId);
  return <a href={href}>{t.approval.seeReplacement}</a>;
}

function Decided({ approval: { call }, next }: { approval: ApprovalDetail; next?: string }): ReactNode {
  const t = useText();
  const ending = call.replacedBy ? "replaced" : call.error?.code === "REJECTED" ? "rejected" : call.state;
  return (
    <div className="row wrap">
      <Notice tone={tones[call.state]} title={t.approval.endings[ending]} alert>
        {call.replacedBy ? <ReplacementLink callId={call.replacedBy} /> : <Plain>{call.error?.message ?? ""}</Plain>}
      </Notice>
      {call.attention ? (
        <SwitchTo holderOf="operator" to={linkTo("attention")} />
      ) : (
        <SwitchTo holderOf="employee" to={linkTo("playground")} label={t.demo.backToChat} />
      )}
      {next && (
        <a className="button" href={next}>
          {t.inbox.next} <ArrowRight />
        </a>
      )}
    </div>
  );
}

/** `seenDigest` names the version that the person has read. It is the only one that they can sign or edit. */
export function Decision(props: {
  approval: ApprovalDetail;
  seenDigest: string;
  onSeen: () => void;
  next?: string;
}): ReactNode {
  const { approval, seenDigest } = props;
  const { id, can } = approval;
  const t = useText();
  const { providers } = useSession();
  const [dialog, setDialog] = useState<"reject" | "edit" | "withdraw">();
  const close = (): void => setDialog(undefined);
  const approving = useMutation({
    mutationFn: () => api("POST api/approvals/:id/approve", { id, body: { digest: seenDigest } }),
  });
  const suspect = approval.preview.origins.some(({ suspicious, origin }) => suspicious && origin === "untrusted");
  const wantsFreshSignIn = approving.error && approval.requirements.some((rule) => rule.signedInWithinMs);

  if (approval.call.state !== "held") {
    return (
      <footer className="decision">
        <Refused error={approving.error} />
        <Decided approval={approval} next={props.next} />
      </footer>
    );
  }
  if (approval.digest !== seenDigest) {
    return (
      <footer className="decision">
        <Notice tone="warn" title={t.approval.changed} alert>
          <button type="button" className="button" onClick={props.onSeen}>
            {t.approval.reread}
          </button>
        </Notice>
      </footer>
    );
  }
  if (!can.decide && !can.cancel) return null;
  return (
    <footer className="decision">
      <Refused error={approving.error} />
      <div className="row wrap buttons">
        {can.decide ? (
          <>
            <button
              type="button"
              className={suspect ? "button" : "button primary"}
              disabled={approving.isPending || approving.isSuccess}
              onClick={() => approving.mutate()}
            >
              <Check /> {suspect ? t.approval.approveAnyway : t.approval.approve}
            </button>
            <button type="button" className={suspect ? "button danger" : "button"} onClick={() => setDialog("reject")}>
              <X /> {t.approval.reject}
            </button>
            <button type="button" className="button quiet" onClick={() => setDialog("edit")}>
              <Pencil /> {t.approval.edit}
            </button>
          </>
        ) : (
          <>
            <SwitchTo holderOf={approval.awaiting.find(({ role }) => role)?.role} to={linkTo("inbox", id)} />
            <button type="button" className="button" onClick={() => setDialog("withdraw")}>
              {t.approval.withdraw}
            </button>
          </>
        )}
        {wantsFreshSignIn &&
          providers.map((provider) => (
            <a key={provider.url} className="button" href={signInUrl(provider, { fresh: true })}>
              {t.signIn.again(provider.label)}
            </a>
          ))}
      </div>
      {dialog === "reject" && (
        <Confirm
          title={t.approval.rejectTitle}
          hint={t.approval.rejectHint}
          action={t.approval.reject}
          danger
          submit={(form) => api("POST api/approvals/:id/reject", { id, body: { reason: reasonIn(form) } })}
          onClose={close}
        >
          <ReasonField />
        </Confirm>
      )}
      {dialog === "withdraw" && (
        <Confirm
          title={t.approval.withdrawTitle}
          action={t.approval.withdraw}
          danger
          submit={(form) => api("POST api/calls/:id/cancel", { id: approval.callId, body: { reason: reasonIn(form) } })}
          onClose={close}
        >
          <ReasonField />
        </Confirm>
      )}
      {dialog === "edit" && <EditDialog approval={approval} digest={seenDigest} onClose={close} />}
    </footer>
  );
}
