import { type ReactNode, useId, useRef } from "react";
import type { ChatCall } from "../adapters/ai-sdk/chat/wire.ts";
import type { Json } from "../core/model/json.ts";
import { renderApproval } from "../core/model/text/approval.ts";
import { inWords, renderValue } from "../core/model/text/fields.ts";
import { languageFor, localize } from "../core/model/text/language.ts";
import type { Decide } from "./client.ts";
import { Decision } from "./decision.tsx";
import { ApprovalPreview, Signatures } from "./preview.tsx";
import { statusOf } from "./status.ts";
import { Plain, ValueView } from "./values.tsx";
import { words } from "./words.ts";

/** Any part of a message from `useChat`. */
interface Part {
  type: string;
  state?: string;
  input?: unknown;
  toolMetadata?: object;
}

export interface Appearance {
  /** A language tag. The card's own words are in English and Simplified Chinese. Default "en". */
  language?: string;
  /** An IANA name. Default: the browser's. */
  timeZone?: string;
  className?: string;
}

export interface ApprovalCardProps extends Appearance {
  part?: Part;
  /** In place of `part`, one of `useInbox().calls`. */
  call?: ChatCall;
  /** From `useLiveChat` or `useInbox`. */
  decide: Decide;
  /** Shown under the status, such as your own view of the result. */
  children?: ReactNode;
}

/** What the ledger says of a tool part's call. */
export function callOf(part: Part | undefined): ChatCall | undefined {
  return (part?.toolMetadata as { countersign?: ChatCall } | undefined)?.countersign;
}

/**
 * One call: how it stands, what is to be signed, who is awaited, and buttons for a reader who may decide. A call that
 * needed no approval takes one line. For a part that is no call of the runtime's, it renders nothing.
 */
export function ApprovalCard(props: ApprovalCardProps): ReactNode {
  const { part, call = callOf(part), decide, timeZone, className = "", children } = props;
  const headingId = useId();
  const statusLine = useRef<HTMLParagraphElement>(null);
  if (!call && !(part?.type.startsWith("tool-") && part.state === "input-available")) return null;

  const language = languageFor(props.language);
  const said = words[language];
  const { approval, outcome, names, title = inWords(part?.type.slice("tool-".length) ?? "") } = call ?? {};
  const shown = approval && renderApproval(approval, language, { names, timeZone });
  const { state, tone, text } = statusOf(call, language);
  const isHeld = outcome?.status === "held";
  const connect =
    outcome?.status === "failed" ? outcome.error.connect : outcome?.status === "pending" && outcome.connect;
  const expiry = (at: string): string =>
    new Date(at).toLocaleString(language, { dateStyle: "medium", timeStyle: "short", timeZone });
  const document = shown && (
    <>
      <ApprovalPreview shown={shown} language={language} />
      <Signatures shown={shown} isHeld={isHeld} />
    </>
  );
  return (
    <article className={`cs-card ${className}`} data-state={state} lang={language} aria-labelledby={headingId}>
      <div className="cs-head">
        <strong id={headingId}>
          <Plain>{shown?.heading ?? localize(title, language)}</Plain>
        </strong>
        <p ref={statusLine} className="cs-status" data-tone={tone} role="status" tabIndex={-1}>
          <Plain>{text}</Plain> {connect && <a href={connect.url}>{said.connect(connect.source)}</a>}
        </p>
      </div>
      {isHeld && shown && (
        <p className="cs-faint">
          <Plain>{said.requestedBy(shown.requester)}</Plain> ·{" "}
          <time dateTime={outcome.approval.expiresAt}>{said.expires(expiry(outcome.approval.expiresAt))}</time>
        </p>
      )}
      {!approval && call?.can.cancel && part && (
        <ValueView value={renderValue(part.input as Json, language, { fields: call.fields })} />
      )}
      {children}
      {isHeld
        ? document
        : document && (
            <details className="cs-details">
              <summary>{said.details}</summary>
              {document}
            </details>
          )}
      {call && <Decision call={call} decide={decide} language={language} onLeave={() => statusLine.current?.focus()} />}
    </article>
  );
}
