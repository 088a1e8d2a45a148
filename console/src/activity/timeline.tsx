import { Bot, ChevronRight, User, Wrench } from "lucide-react";
import { Fragment, type ReactNode } from "react";
import type { Person, Trace, TraceCall, TraceEvent, TraceStep, TraceTurn } from "../api/wire.ts";
import { tones } from "../parts/marks.tsx";
import { CallBadge, toneOf } from "../parts/standing.tsx";
import { Plain } from "../parts/values.tsx";
import { linkTo } from "../shell/route.ts";
import { useFormat, useText } from "../text/index.ts";
import { useMessage, useNames } from "../text/reader.ts";

/** A code that this console has no word for is shown as it is. */
function wordFor(words: Record<string, string>, code: string): string {
  return (Object.hasOwn(words, code) && words[code]) || code;
}

function EventLine({ event, people }: { event: TraceEvent; people: Person[] }): ReactNode {
  const { trace } = useText();
  const format = useFormat();
  const messageOf = useMessage();
  const nameOf = useNames(people);
  const { type, at, by, answer, passed, failedCheck, policy = [] } = event;
  const remarks = new Set([
    passed?.length && `${trace.passed}: ${passed.map((check) => trace.checks[check]).join(", ")}`,
    failedCheck && `${trace.stoppedBy}: ${trace.checks[failedCheck]}`,
    ...policy.map(
      ({ decision, reason }) => `${trace.policy}: ${wordFor(trace.decisions, decision)}${reason ? ` (${reason})` : ""}`,
    ),
    answer && wordFor(trace.answers, answer),
    event.error ? messageOf(event.error) : event.reason,
    event.cause,
  ]);
  return (
    <li className={event.state && tones[event.state]}>
      <div className="row spread">
        <span>
          <Plain>{[wordFor(trace.events, type), by && nameOf(by)].filter(Boolean).join(" · ")}</Plain>
        </span>
        <time dateTime={at} title={format.moment(at)}>
          {format.stamp(at)}
        </time>
      </div>
      {[...remarks].map(
        (remark) =>
          typeof remark === "string" && (
            <p key={remark} className="faint">
              <Plain>{remark}</Plain>
            </p>
          ),
      )}
    </li>
  );
}

function CallEntry({ call, current, people }: { call: TraceCall; current: boolean; people: Person[] }): ReactNode {
  const t = useText();
  const format = useFormat();
  return (
    <li>
      <span className={`node ${toneOf(call)}`}>
        <Wrench />
      </span>
      <details open={current || call.effect === "write"}>
        <summary className="row">
          <strong className="mono clip">
            <Plain>{call.tool}</Plain>
          </strong>
          <CallBadge call={call} />
          <span className="faint small number push">
            {call.latencyMs !== undefined && format.duration(call.latencyMs)}
          </span>
          <ChevronRight className="chevron" />
        </summary>
        <ol className="events">
          {Object.entries(call.events).map(([position, event]) => (
            <EventLine key={position} event={event} people={people} />
          ))}
        </ol>
        {!current && (
          <a className="small" href={linkTo("activity", "calls", call.id)}>
            {t.call.open}
          </a>
        )}
      </details>
    </li>
  );
}

function ResponseEntry({ step: { response, calls } }: { step: TraceStep }): ReactNode {
  const { trace } = useText();
  const format = useFormat();
  if (!response) return null;
  const { model, usage, latencyMs, text } = response;
  const facts = [model, usage && trace.tokens(format.count(usage.inputTokens + usage.outputTokens))];
  return (
    <li>
      <span className="node">
        <Bot />
      </span>
      <div>
        <div className="row">
          <strong>{trace.model}</strong>
          <span className="muted">{calls.length > 0 ? trace.proposed(calls.length) : trace.answered}</span>
          <span className="faint small number push">{latencyMs !== undefined && format.duration(latencyMs)}</span>
        </div>
        {text && (
          <p className="said">
            <Plain>{text}</Plain>
          </p>
        )}
        <p className="faint small">{facts.filter(Boolean).join(" · ")}</p>
      </div>
    </li>
  );
}

function PromptEntry({ turn }: { turn: TraceTurn }): ReactNode {
  const { trace } = useText();
  const format = useFormat();
  const { prompt, startedAt, offered, untrusted } = turn;
  return (
    <li>
      <span className="node">
        <User />
      </span>
      <div>
        <div className="row spread">
          <strong>{trace.user}</strong>
          <time dateTime={startedAt} title={format.moment(startedAt)}>
            {format.stamp(startedAt)}
          </time>
        </div>
        {prompt && (
          <p className="said">
            <Plain>{prompt}</Plain>
          </p>
        )}
        {offered.length > 0 && (
          <p className="faint small" title={offered.map(({ name }) => name).join(", ")}>
            {trace.offered(offered.length)}
          </p>
        )}
        {untrusted.length > 0 && (
          <p className="faint small">
            <Plain>{trace.untrusted(untrusted.join(", "))}</Plain>
          </p>
        )}
      </div>
    </li>
  );
}

export function Timeline({
  trace,
  openCallId,
}: {
  trace: Trace & { people: Person[] };
  openCallId?: string;
}): ReactNode {
  return trace.turns.map((turn) => (
    <ol key={turn.id} className="timeline">
      <PromptEntry turn={turn} />
      {Object.entries(turn.steps).map(([position, step]) => (
        <Fragment key={position}>
          <ResponseEntry step={step} />
          {step.calls.map((call) => (
            <CallEntry key={call.id} call={call} current={call.id === openCallId} people={trace.people} />
          ))}
        </Fragment>
      ))}
    </ol>
  ));
}
