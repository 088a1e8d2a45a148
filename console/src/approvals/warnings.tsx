import type { ShownArgument, ShownWarning } from "countersign/text";
import type { ReactNode } from "react";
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
export function OriginMark({ origin }: Pick<ShownArgument, "origin">): ReactNode {
  if (!origin) return null;
  const { label, text, suspicious } = origin;
  return (
    <span title={text}>
      {suspicious ? <Badge tone="bad">{label}</Badge> : <small className="faint number">{label}</small>}
    </span>
  );
}

function Explanation({ warning: { text, excerpt, value = "", callId } }: { warning: ShownWarning }): ReactNode {
  const t = useText();
  return (
    <div>
      <p>
        <Plain>{text ?? ""}</Plain> {callId && <a href={linkTo("activity", "calls", callId)}>{t.approval.seeCall}</a>}
      </p>
      {excerpt && (
        <blockquote>
          <Excerpt excerpt={excerpt} value={value} />
        </blockquote>
      )}
    </div>
  );
}

/** All that should give the approver pause, gravest first. The suspicious origins share one notice. */
export function Warnings({ warnings }: { warnings: ShownWarning[] }): ReactNode {
  if (warnings.length === 0) return null;
  const origins = warnings.filter(({ kind }) => kind === "origin");
  const others = warnings.filter(({ kind }) => kind !== "origin");
  return (
    <div className="stack">
      {origins[0] && (
        <Notice tone="bad" title={origins[0].title}>
          {Object.entries(origins).map(([position, warning]) => (
            <Explanation key={position} warning={warning} />
          ))}
        </Notice>
      )}
      {Object.entries(others).map(([position, warning]) => (
        <Notice key={position} tone={warning.tone} title={warning.title}>
          {warning.text && <Explanation warning={warning} />}
        </Notice>
      ))}
    </div>
  );
}
