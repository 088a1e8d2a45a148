import { type ReactNode, useState } from "react";
import { api, randomId } from "../api/client.ts";
import { useApi } from "../api/queries.ts";
import type { Run, RunWait } from "../api/wire.ts";
import { Alterations } from "../parts/alterations.tsx";
import { Confirm, DialogButton, ReasonField, reasonIn } from "../parts/dialog.tsx";
import { Back, PageHead, Panel } from "../parts/layout.tsx";
import { Badge, Notice, StateBadge } from "../parts/marks.tsx";
import { Loaded } from "../parts/states.tsx";
import { useTypedJson } from "../parts/typed-json.ts";
import { Field, inWords, Value } from "../parts/values.tsx";
import { linkTo } from "../shell/route.ts";
import { useFormat, useText } from "../text/index.ts";
import { RunEnding, Steps } from "./steps.tsx";
import { Timeline } from "./timeline.tsx";

function EventDialog({ runId, name }: { runId: string; name: string }): ReactNode {
  const t = useText();
  const parse = useTypedJson();
  // The id makes a second try, after a lost answer, the same event.
  const [eventId] = useState(randomId);
  async function submit(form: FormData): Promise<void> {
    const payload = parse(t.run.stepKinds.event, String(form.get("payload")));
    await api("POST api/runs/:id/events", { id: runId, body: { name, payload, id: eventId } });
  }
  return (
    <Confirm title={`${t.run.sendEvent} · ${name}`} action={t.run.sendEvent} done={t.run.eventSent} submit={submit}>
      <label>
        {t.run.payload}
        <textarea name="payload" rows={3} className="mono" />
      </label>
    </Confirm>
  );
}

function Wait({ runId, wait }: { runId: string; wait: RunWait }): ReactNode {
  const t = useText();
  const format = useFormat();
  const { waits } = t.run;
  switch (wait.type) {
    case "approval":
      return (
        <Notice tone="warn" title={waits.approval(wait.tool)}>
          <a href={linkTo("inbox", wait.approvalId)}>{t.call.openApproval}</a>
        </Notice>
      );
    case "call":
    case "unknown":
    case "operator":
      return (
        <Notice tone="warn" title={waits[wait.type](wait.tool)}>
          <a href={linkTo("activity", "calls", wait.callId)}>{t.call.open}</a>
        </Notice>
      );
    case "time":
      return <Notice tone="info" title={waits.time(format.moment(wait.until))} />;
    case "event":
      return (
        <Notice tone="info" title={waits.event(wait.name)}>
          {wait.ignored && <p>{wait.ignored}</p>}
          <DialogButton dialog={<EventDialog runId={runId} name={wait.name} />}>{t.run.sendEvent}</DialogButton>
        </Notice>
      );
    case "run":
    case "definition":
      return <Notice tone="info" title={waits[wait.type]} />;
  }
}

function Facts({ run }: { run: Run }): ReactNode {
  const t = useText();
  const format = useFormat();
  const { inputTokens, outputTokens, cost } = run.usage;
  return (
    <div className="sheet bare">
      <dl className="cs-fields">
        <Field label={t.call.principal}>
          {run.principal} {run.delegate && <span className="faint">{t.approval.through(run.delegate)}</span>}
        </Field>
        <Field label={t.call.when}>{format.moment(run.createdAt)}</Field>
        <Field label={t.call.took}>{format.between(run.createdAt, run.finishedAt)}</Field>
        {inputTokens > 0 && <Field label={t.run.tokens}>{format.count(inputTokens + outputTokens)}</Field>}
        {cost !== undefined && <Field label={t.overview.cost}>{format.money(cost)}</Field>}
      </dl>
    </div>
  );
}

export function RunPage({ id }: { id: string }): ReactNode {
  const t = useText();
  const cancelling = (
    <Confirm
      title={t.run.cancel}
      hint={t.run.cancelHint}
      action={t.states.confirm}
      done={t.run.cancelled}
      danger
      submit={(form) => api("POST api/runs/:id/cancel", { id, body: { reason: reasonIn(form) } })}
    >
      <ReasonField />
    </Confirm>
  );
  const trace = useApi("GET api/runs/:id/trace", { id });
  return (
    <div className="page">
      <Back to={linkTo("activity", "runs")}>{t.activity.runs}</Back>
      <Loaded query={useApi("GET api/runs/:id", { id })}>
        {(run) => (
          <>
            <PageHead
              title={
                <>
                  {inWords(run.name)} <StateBadge state={run.status} /> <Badge>{t.run.kinds[run.kind]}</Badge>
                </>
              }
              hint={<code className="whole">{id}</code>}
            >
              {!run.finishedAt && <DialogButton dialog={cancelling}>{t.run.cancel}</DialogButton>}
            </PageHead>
            {Object.entries(run.waitingFor).map(([position, wait]) => (
              <Wait key={position} runId={id} wait={wait} />
            ))}
            <RunEnding run={run} />
            <div className="columns">
              <div className="stack loose">
                {run.steps.length > 0 && (
                  <Panel title={t.run.steps}>
                    <Steps steps={run.steps} />
                  </Panel>
                )}
                {run.output !== undefined && (
                  <Panel title={t.call.result}>
                    <div className="sheet bare">
                      <Value value={run.output} />
                      <Alterations altered={run.altered} />
                    </div>
                  </Panel>
                )}
                <Panel title={t.call.details}>
                  <Facts run={run} />
                </Panel>
              </div>
              <Panel title={t.trace.title}>
                <Loaded query={trace}>{(data) => <Timeline trace={data} />}</Loaded>
              </Panel>
            </div>
          </>
        )}
      </Loaded>
    </div>
  );
}
