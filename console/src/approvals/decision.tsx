import { ArrowRight, BookmarkCheck, Check, Pencil, X } from "lucide-react";
import type { ReactNode } from "react";
import { api } from "../api/client.ts";
import type { ApprovalDetail } from "../api/wire.ts";
import { useAction } from "../parts/action.tsx";
import { Confirm, DialogButton, ReasonField, reasonIn } from "../parts/dialog.tsx";
import { Notice } from "../parts/marks.tsx";
import { CallStatus } from "../parts/standing.tsx";
import { linkTo } from "../shell/route.ts";
import { signInUrl, useSession } from "../shell/session.ts";
import { SwitchTo } from "../shell/settings.tsx";
import { useText } from "../text/index.ts";
import { EditDialog } from "./edit-dialog.tsx";
import { RememberDialog } from "./remember-dialog.tsx";

function NextLink({ to }: { to: string | undefined }): ReactNode {
  const t = useText();
  if (!to) return null;
  return (
    <a className="button" href={to}>
      {t.inbox.next} <ArrowRight />
    </a>
  );
}

function Decided({ approval: { call }, next }: { approval: ApprovalDetail; next?: string }): ReactNode {
  const t = useText();
  return (
    <div className="row wrap">
      <CallStatus call={call} alert />
      {call.attention ? (
        <SwitchTo holderOf="operator" to={linkTo("attention")} />
      ) : (
        <SwitchTo holderOf="employee" to={linkTo("playground")} label={t.demo.backToChat} />
      )}
      <NextLink to={next} />
    </div>
  );
}

function Choices({ approval }: { approval: ApprovalDetail }): ReactNode {
  const { id, digest } = approval;
  const t = useText();
  const { providers, user } = useSession();
  const approving = useAction(() => api("POST api/approvals/:id/approve", { id, body: { digest } }), {
    done: t.inbox.signed,
  });
  const isSigning = approving.isPending || approving.result !== undefined;
  const isRequester = approval.requester === user.id;
  const suspect = approval.preview.origins.some(({ suspicious, origin }) => suspicious && origin === "untrusted");
  const wantsFreshSignIn = approving.error && approval.requirements.some((rule) => rule.signedInWithinMs);
  const rejecting = (
    <Confirm
      title={t.approval.rejectTitle}
      hint={t.approval.rejectHint}
      action={t.approval.reject}
      done={t.inbox.rejected}
      danger
      submit={(form) => api("POST api/approvals/:id/reject", { id, body: { reason: reasonIn(form) } })}
    >
      <ReasonField />
    </Confirm>
  );
  return (
    <div className="row wrap buttons">
      <button
        type="button"
        className={suspect ? "button" : "button primary"}
        aria-disabled={isSigning}
        // The second click of a double click may land on the next approval's button.
        onClick={({ detail }) => !isSigning && detail < 2 && approving.start()}
      >
        <Check /> {suspect ? t.approval.approveAnyway : t.approval.approve}
      </button>
      <DialogButton className={suspect ? "danger" : ""} dialog={rejecting}>
        <X /> {t.approval.reject}
      </DialogButton>
      <DialogButton className="quiet" dialog={<EditDialog approval={approval} isRequester={isRequester} />}>
        <Pencil /> {t.approval.edit}
      </DialogButton>
      {approval.remember && isRequester && (
        <DialogButton className="quiet" dialog={<RememberDialog approval={approval} />}>
          <BookmarkCheck /> {t.remember.offer}
        </DialogButton>
      )}
      {wantsFreshSignIn &&
        providers.map((provider) => (
          <a key={provider.url} className="button" href={signInUrl(provider, { fresh: true })}>
            {t.signIn.again(provider.label)}
          </a>
        ))}
    </div>
  );
}

/** The call is held for someone else. */
function Waiting({ approval, next }: { approval: ApprovalDetail; next?: string }): ReactNode {
  const { id, callId, can, awaiting, step } = approval;
  const t = useText();
  const { role, people } = awaiting.find((each) => (each.role || each.people) && (each.step ?? step) === step) ?? {};
  const withdrawing = (
    <Confirm
      title={t.approval.withdrawTitle}
      action={t.approval.withdraw}
      done={t.inbox.withdrawn}
      danger
      submit={(form) => api("POST api/calls/:id/cancel", { id: callId, body: { reason: reasonIn(form) } })}
    >
      <ReasonField />
    </Confirm>
  );
  return (
    <div className="row wrap buttons">
      {!can.cancel && <Notice tone="plain" title={t.inbox.waitsForOthers} />}
      <SwitchTo holderOf={role} among={people} to={linkTo("inbox", id)} />
      {can.cancel && <DialogButton dialog={withdrawing}>{t.approval.withdraw}</DialogButton>}
      <NextLink to={can.cancel ? undefined : next} />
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
  const { approval, next } = props;
  const t = useText();

  function content(): ReactNode {
    if (approval.call.state !== "held") return <Decided approval={approval} next={next} />;
    if (approval.digest === props.seenDigest) {
      return approval.can.decide ? <Choices approval={approval} /> : <Waiting approval={approval} next={next} />;
    }
    return (
      <Notice tone="warn" title={t.approval.changed} alert>
        <button type="button" className="button" onClick={props.onSeen}>
          {t.approval.reread}
        </button>
      </Notice>
    );
  }

  return (
    <footer className="decision" tabIndex={-1}>
      {content()}
    </footer>
  );
}
