import type { ReactNode } from "react";
import type { CallView } from "../api/wire.ts";
import { Field, Plain } from "../parts/values.tsx";
import { useFormat, useText } from "../text/index.ts";

/** What was sent to the target, and all that it is known to have said. */
export function Attempts({ call }: { call: CallView }): ReactNode {
  const t = useText();
  const format = useFormat();
  const { idempotencyKey, lastAnswer } = call;
  return (
    <dl className="cs-fields">
      {call.attempts
        .map((attempt, index) => ({ ...attempt, label: t.call.attempt(index + 1) }))
        .map(({ label, startedAt, endedAt, end, detail }) => (
          <Field key={label} label={label}>
            {end ? t.call.attemptEnds[end] : t.callStates.running}
            <p className="faint small">
              {format.moment(startedAt)}
              {endedAt !== undefined && ` · ${format.duration(endedAt - startedAt)}`}
            </p>
            {detail && (
              <p className="muted small">
                <Plain>{detail}</Plain>
              </p>
            )}
          </Field>
        ))}
      {lastAnswer && (
        <Field label={t.call.lastAnswer}>
          <Plain>
            {lastAnswer.replace(/^(applied|absent|unsure)\b/, (status) => t.trace.answers[status as "unsure"])}
          </Plain>
        </Field>
      )}
      {idempotencyKey && (
        <Field label={t.call.idempotencyKey}>
          <code className="whole">{idempotencyKey}</code>
        </Field>
      )}
    </dl>
  );
}
