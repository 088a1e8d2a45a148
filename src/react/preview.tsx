import type { ReactNode } from "react";
import type { ShownApproval, ShownArgument, ShownPreview, ShownWarning } from "../core/model/text/approval.ts";
import { renderValue } from "../core/model/text/fields.ts";
import { languageFor } from "../core/model/text/language.ts";
import { Fields, Plain, ValueView } from "./values.tsx";
import { words } from "./words.ts";

interface PreviewProps {
  /** What `renderPreview` or `renderApproval` gives. */
  shown: ShownPreview;
  language?: string;
  /** Where to read another call that a warning names. */
  hrefOfCall?: (callId: string) => string;
}

function Excerpt({ excerpt, value = "" }: { excerpt: string; value?: string }): ReactNode {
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

/** Warnings that share a title. */
function Notice({
  warnings,
  language,
  hrefOfCall,
}: Omit<PreviewProps, "shown"> & { warnings: ShownWarning[] }): ReactNode {
  const [first] = warnings;
  if (!first) return null;
  return (
    <div className="cs-notice" data-tone={first.tone}>
      <strong>{first.title}</strong>
      {Object.entries(warnings.filter(({ text }) => text)).map(([position, { text = "", excerpt, value, callId }]) => (
        <div key={position}>
          <p>
            <Plain>{text}</Plain>{" "}
            {callId && hrefOfCall && <a href={hrefOfCall(callId)}>{words[languageFor(language)].seeCall}</a>}
          </p>
          {excerpt && (
            <blockquote>
              <div className="cs-excerpt">
                <Excerpt excerpt={excerpt} value={value} />
              </div>
            </blockquote>
          )}
        </div>
      ))}
    </div>
  );
}

function originMark({ origin }: ShownArgument): ReactNode {
  if (!origin) return null;
  return (
    <small className="cs-origin" data-tone={origin.suspicious ? "bad" : undefined} title={origin.text}>
      {origin.label}
    </small>
  );
}

/** All that an approver signs: the warnings, gravest first, then any `children`, the arguments and the target. */
export function ApprovalPreview({ shown, children, ...reading }: PreviewProps & { children?: ReactNode }): ReactNode {
  const { warnings, labels, details } = shown;
  const others = warnings.filter(({ kind }) => kind !== "origin");
  return (
    <div className="cs-preview">
      <Notice warnings={warnings.filter(({ kind }) => kind === "origin")} {...reading} />
      {Object.entries(others).map(([position, warning]) => (
        <Notice key={position} warnings={[warning]} {...reading} />
      ))}
      {children}
      <figure className="cs-sheet">
        <figcaption>{labels.arguments}</figcaption>
        <div>
          {shown.arguments.length > 0 ? (
            <Fields fields={shown.arguments} beside={originMark} />
          ) : (
            <ValueView value={renderValue({}, languageFor(reading.language))} />
          )}
        </div>
      </figure>
      {details && (
        <figure className="cs-sheet">
          <figcaption>{labels.details}</figcaption>
          <div>
            <ValueView value={details} />
          </div>
        </figure>
      )}
    </div>
  );
}

/** Who has signed and, while the call is held, who is awaited. */
export function Signatures({ shown, isHeld }: { shown: ShownApproval; isHeld: boolean }): ReactNode {
  const lines = [...shown.signed.map((text) => ({ text, state: "signed" })), ...(isHeld ? shown.awaited : [])];
  if (lines.length === 0) return null;
  return (
    <ul className="cs-signatures" aria-label={shown.labels.signatures}>
      {Object.entries(lines).map(([position, { text, state }]) => (
        <li key={position} data-state={state}>
          <Plain>{text}</Plain>
        </li>
      ))}
    </ul>
  );
}
