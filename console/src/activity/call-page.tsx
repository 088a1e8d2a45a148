import { Undo2 } from "lucide-react";
import type { ReactNode } from "react";
import { ApiError, api } from "../api/client.ts";
import { useApi } from "../api/queries.ts";
import type { CallDetail } from "../api/wire.ts";
import { Alterations } from "../parts/alterations.tsx";
import { Confirm, DialogButton } from "../parts/dialog.tsx";
import { Files } from "../parts/files.tsx";
import { Back, PageHead, Panel } from "../parts/layout.tsx";
import { EffectBadge } from "../parts/marks.tsx";
import { CallBadge, CallStatus, Mismatch } from "../parts/standing.tsx";
import { Loaded } from "../parts/states.tsx";
import { Field, Plain, Value } from "../parts/values.tsx";
import { linkTo } from "../shell/route.ts";
import { useSession } from "../shell/session.ts";
import { useFormat, useText } from "../text/index.ts";
import { useNames } from "../text/reader.ts";
import { useTitle } from "../tools/wording.ts";
import { Attempts } from "./attempts.tsx";
import { Timeline } from "./timeline.tsx";

function UndoButton({ call }: { call: CallDetail }): ReactNode {
  const t = useText();

  async function undo(): Promise<void> {
    const outcome = await api("POST api/calls/:id/undo", { id: call.id });
    if (outcome.status === "failed") throw new ApiError(outcome.error);
    const held = outcome.status === "held";
    location.assign(held ? linkTo("inbox", outcome.approval.id) : linkTo("activity", "calls", outcome.callId));
  }

  const asking = (
    <Confirm
      title={t.call.undo}
      hint={t.call.undoHint}
      action={t.states.confirm}
      done={t.call.undoAsked}
      submit={undo}
    />
  );
  return (
    <DialogButton dialog={asking}>
      <Undo2 /> {t.call.undo}
    </DialogButton>
  );
}

function Facts({ call }: { call: CallDetail }): ReactNode {
  const t = useText();
  const format = useFormat();
  const nameOf = useNames(call.people);
  const related = [
    [t.call.run, "runs", call.runId],
    [t.call.undoes, "calls", call.undoes],
  ] as const;
  return (
    <div className="sheet bare">
      <dl className="cs-fields">
        <Field label={t.call.principal}>
          <Plain>{nameOf(call.principal)}</Plain>{" "}
          {call.delegate && <span className="faint">{t.approval.through(nameOf(call.delegate))}</span>}
        </Field>
        {call.client && (
          <Field label={t.call.client}>
            <Plain>{call.client}</Plain>
          </Field>
        )}
        <Field label={t.call.when}>{format.moment(call.createdAt)}</Field>
        {call.settledAt && <Field label={t.call.took}>{format.between(call.createdAt, call.settledAt)}</Field>}
        {call.variant && <Field label={t.call.variant}>{call.variant}</Field>}
        {related.map(
          ([label, list, id]) =>
            id && (
              <Field key={label} label={label}>
                <a className="mono" href={linkTo("activity", list, id)}>
                  {id}
                </a>
              </Field>
            ),
        )}
      </dl>
      <Attempts call={call} />
    </div>
  );
}

function CallTrace({ id }: { id: string }): ReactNode {
  return (
    <Panel title={useText().trace.title}>
      <Loaded query={useApi("GET api/calls/:id/trace", { id })}>
        {(trace) => <Timeline trace={trace} openCallId={id} />}
      </Loaded>
    </Panel>
  );
}

export function CallPage({ id }: { id: string }): ReactNode {
  const t = useText();
  const { user } = useSession();
  const titleOf = useTitle();
  return (
    <div className="page">
      <Back to={linkTo("activity")}>{t.pages.activity}</Back>
      <Loaded query={useApi("GET api/calls/:id", { id })}>
        {(call) => (
          <>
            <PageHead
              title={
                <>
                  <Plain>{titleOf(call.tool, call.wording)}</Plain> <CallBadge call={call} />
                  {call.effect && <EffectBadge effect={call.effect} />}
                </>
              }
              hint={<code className="whole">{call.id}</code>}
            >
              {call.approval && (
                <a className="button" href={linkTo("inbox", call.approval.id)}>
                  {t.call.openApproval}
                </a>
              )}
              {call.attention && user.can.operate && (
                <a className="button" href={linkTo("attention")}>
                  {t.pages.attention}
                </a>
              )}
              {call.canUndo && <UndoButton call={call} />}
            </PageHead>
            <Mismatch call={call} />
            <CallStatus call={call} />
            <div className="columns">
              {/* An approver sees the call, but not the conversation around it. */}
              {(call.principal === user.id || user.can.operate) && <CallTrace id={call.id} />}
              <div className="stack loose">
                <Panel title={t.call.arguments}>
                  <div className="sheet bare">
                    <Value value={call.arguments} wording={call.wording} />
                  </div>
                </Panel>
                {call.output !== undefined && (
                  <Panel title={t.call.result}>
                    <div className="sheet bare">
                      <Files callId={call.id} files={call.files} />
                      <Value value={call.output} wording={call.wording} />
                      <Alterations altered={call.altered} />
                    </div>
                  </Panel>
                )}
                <Panel title={t.call.details}>
                  <Facts call={call} />
                </Panel>
              </div>
            </div>
          </>
        )}
      </Loaded>
    </div>
  );
}
