import { Ban, Check, Hourglass, LoaderCircle, X } from "lucide-react";
import type { ReactNode } from "react";
import type { RunStep, RunSummary } from "../api/wire.ts";
import { Notice, tones } from "../parts/marks.tsx";
import { Plain } from "../parts/values.tsx";
import { linkTo } from "../shell/route.ts";
import { useFormat, useText } from "../text/index.ts";
import { useMessage } from "../text/reader.ts";

const icons = { running: LoaderCircle, waiting: Hourglass, succeeded: Check, failed: X, cancelled: Ban };

/** A workflow's steps, in the order that they began. */
export function Steps({ steps }: { steps: RunStep[] }): ReactNode {
  const t = useText();
  const messageOf = useMessage();
  const format = useFormat();
  return (
    <ol className="timeline">
      {steps.map(({ name, kind, status, tool, callId, startedAt, finishedAt, error }) => {
        const Icon = icons[status];
        return (
          <li key={kind + name}>
            <span className={`node ${tones[status]}`} role="img" aria-label={t.callStates[status]}>
              <Icon />
            </span>
            <div>
              <div className="row wrap">
                <strong>{name}</strong>
                {callId ? (
                  <a className="mono" href={linkTo("activity", "calls", callId)}>
                    {tool}
                  </a>
                ) : (
                  <span className="faint">{t.run.stepKinds[kind]}</span>
                )}
                <span className="faint small number push">
                  {finishedAt ? format.between(startedAt, finishedAt) : t.callStates[status]}
                </span>
              </div>
              {error && (
                <p className="faint small">
                  <Plain>{messageOf(error)}</Plain>
                </p>
              )}
            </div>
          </li>
        );
      })}
    </ol>
  );
}

/** Why a run failed or stopped, and what became of its changes. */
export function RunEnding({ run: { status, reason, error, compensation } }: { run: RunSummary }): ReactNode {
  const t = useText();
  const messageOf = useMessage();
  if (reason === "superseded") return <p className="faint small">{t.run.superseded}</p>;
  if (!error) return null;
  return (
    <Notice
      tone={status === "failed" ? "bad" : "plain"}
      title={error.provider ? t.run.providerFaults[error.provider] : t.callStates[status]}
    >
      <p>
        <Plain>{[messageOf(error), error.detail].filter(Boolean).join("\n")}</Plain>
      </p>
      {compensation && <p>{t.run.compensations[compensation]}</p>}
    </Notice>
  );
}
