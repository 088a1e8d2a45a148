import type { ReactNode } from "react";
import type { Preview, ValueOrigin } from "../api/wire.ts";
import { Badge, Notice } from "../parts/marks.tsx";
import { Plain } from "../parts/values.tsx";
import { linkTo } from "../shell/route.ts";
import { useText } from "../text/index.ts";

function Excerpt({ excerpt, value }: { excerpt: string; value: string }): ReactNode {
  const start = value ? excerpt.indexOf(value) : -1;
  if (start < 0) return <Plain>{excerpt}</Plain>;
  return (
    <>
      <Plain>{excerpt.slice(0, start)}</Plain>
      <mark>
        <Plain>{value}</Plain>
      </mark>
      <Plain>{excerpt.slice(start + value.length)}</Plain>
    </>
  );
}

/** Says, beside an argument, where its least trustworthy value came from. */
export function OriginMark({ origins, name }: { origins: ValueOrigin[]; name: string }): ReactNode {
  const t = useText();
  const within = origins.filter(({ path }) => path === name || path.startsWith(`${name}.`));
  // A known address inside a longer text says nothing for the rest of that text.
  const worst = within.find((origin) => origin.suspicious) ?? (within.length === 1 ? within[0] : undefined);
  if (!worst) return null;
  const label = t.approval.origins[worst.origin];
  return (
    <span title={t.approval.origin(worst)}>
      {worst.suspicious ? <Badge tone="bad">{label}</Badge> : <small className="faint number">{label}</small>}
    </span>
  );
}

/** All that should give the approver pause, gravest first. */
export function Warnings({ preview }: { preview: Preview }): ReactNode {
  const t = useText();
  const suspicious = preview.origins.filter((origin) => origin.suspicious);
  const notes = preview.notes.filter(({ kind }) => kind !== "influenced" || suspicious.length === 0);
  if (suspicious.length + notes.length === 0 && !preview.irreversible) return null;
  return (
    <div className="stack">
      {suspicious.length > 0 && (
        <Notice tone="bad" title={t.approval.suspicious}>
          {suspicious.map((origin) => (
            <div key={origin.path + origin.value}>
              <p>
                <Plain>{t.approval.origin(origin)}</Plain>
              </p>
              {origin.excerpt && (
                <blockquote>
                  <Excerpt excerpt={origin.excerpt} value={origin.value} />
                </blockquote>
              )}
            </div>
          ))}
        </Notice>
      )}
      {preview.irreversible && <Notice tone="warn" title={t.approval.irreversible} />}
      {notes.map(({ kind, message, callId }) => (
        <Notice key={kind + message} tone={kind === "edit" ? "info" : "warn"} title={t.approval.notes[kind]}>
          <p>
            <Plain>{message}</Plain> {callId && <a href={linkTo("activity", "calls", callId)}>{t.approval.seeCall}</a>}
          </p>
        </Notice>
      ))}
    </div>
  );
}
