import { Undo2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { ApiError, api } from "../api/client.ts";
import { useApi } from "../api/queries.ts";
import type { CallView } from "../api/wire.ts";
import { Alterations } from "../parts/alterations.tsx";
import { Files } from "../parts/files.tsx";
import { Back, Confirm, PageHead, Panel } from "../parts/layout.tsx";
import { EffectBadge, Notice, StateBadge } from "../parts/marks.tsx";
import { Loaded } from "../parts/states.tsx";
import { Field, inWords, Plain, Value } from "../parts/values.tsx";
import { linkTo } from "../shell/route.ts";
import { useSession } from "../shell/session.ts";
import { useFormat, useText } from "../text/index.ts";
import { Attempts } from "./attempts.tsx";
import { Timeline } from "./timeline.tsx";

function UndoButton({ call }: { call: CallView }): ReactNode {
  const t = useText();
  const [asking, setAsking] = useState(false);
  const tools = useApi("GET api/catalogue", {}, { everyMs: 60_000 }).data?.tools;
  if (!tools?.some(({ name, rules }) => name === call.tool && rules.has.includes("undo"))) return null;

  async function undo(): Promise<void> {
    const outcome = await api("POST api/calls/:id/undo", { id: call.id });
    if (outcome.status === "failed") throw new ApiError(outcome.error);
    const held = outcome.status === "held";
    location.assign(held ? linkTo("inbox", outcome.approval.id) : linkTo("activity", "calls", outcome.callId));
  }

  return (
    <>
      <button type="button" className="button" onClick={() => setAsking(true)}>
        <Undo2 /> {t.call.undo}
      </button>
      {asking && (
        <Confirm
          title={t.call.undo}
          hint={t.call.undoHint}
          action={t.states.confirm}
          submit={undo}
          onClose={() => setAsking(false)}
        />
      )}
    </>
  );
}

function Facts({ call }: { call: CallView }): ReactNode {
  const t = useText();
  const format = useFormat();
  const related = [
    [t.call.run, "runs", call.runId],
    [t.call.repeatOf, "calls", call.repeatOf],
    [t.call.replacedBy, "calls", call.replacedBy],
    [t.call.undoes, "calls", call.undoes],
    [t.call.undoneBy, "calls", call.compensation?.callId],
  ] as const;
  return (
    <div className="sheet bare">
      <dl className="fields">
        <Field label={t.call.principal}>
          {call.principal} {call.delegate && <span className="faint">{t.approval.through(call.delegate)}</span>}
        </Field>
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
  return (
    <div className="page">
      <Back to={linkTo("activity")}>{t.pages.activity}</Back>
      <Loaded query={useApi("GET api/calls/:id", { id })}>
        {(call) => (
          <>
            <PageHead
              title={
                <>
                  <Plain>{inWords(call.tool)}</Plain> <StateBadge state={call.state} />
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
              {call.state === "succeeded" && call.principal === user.id && !call.compensation && (
                <UndoButton call={call} />
              )}
            </PageHead>
            {call.error && (
              <Notice tone="bad" title={t.codes[call.error.code]}>
                <Plain>{call.error.message}</Plain>
              </Notice>
            )}
            <div className="columns">
              {/* An approver sees the call, but not the conversation around it. */}
              {(call.principal === user.id || user.can.operate) && <CallTrace id={call.id} />}
              <div className="stack loose">
                <Panel title={t.call.arguments}>
                  <div className="sheet bare">
                    <Value value={call.arguments} />
                  </div>
                </Panel>
                {call.output !== undefined && (
                  <Panel title={t.call.result}>
                    <div className="sheet bare">
                      <Files callId={call.id} files={call.files} />
                      <Value value={call.output} />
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
