import { type ReactNode, useId, useState } from "react";
import type { ChatCall, ChatDecision } from "../adapters/ai-sdk/chat/wire.ts";
import { type Language, localize } from "../core/model/text/language.ts";
import { renderMessage } from "../core/model/text/phrase.ts";
import type { Decide } from "./client.ts";
import { Plain } from "./values.tsx";
import { type Words, words } from "./words.ts";

function RejectForm(props: { said: Words; onReject: (reason?: string) => void; onBack: () => void }): ReactNode {
  const { said } = props;
  const id = useId();
  const [reason, setReason] = useState("");
  const reject = (): void => props.onReject(reason.trim() || undefined);
  // No <form>, since the card may be inside the page's own.
  return (
    <div className="cs-reason">
      <label htmlFor={id}>{said.reason}</label>
      {/* biome-ignore lint/a11y/noAutofocus: it takes the place of the button that had the focus */}
      <textarea id={id} autoFocus rows={2} maxLength={500} onChange={({ target }) => setReason(target.value)} />
      <div className="cs-buttons">
        <button type="button" className="cs-button" data-action="reject" onClick={reject}>
          {said.confirmReject}
        </button>
        <button type="button" className="cs-button" onClick={props.onBack}>
          {said.back}
        </button>
      </div>
    </div>
  );
}

interface DecisionProps {
  call: ChatCall;
  decide: Decide;
  language: Language;
  /** Called before a button that has the focus goes away. */
  onLeave: () => void;
}

/** The buttons that this reader may use. They sign only a version of the call that has been before them. */
export function Decision({ call, decide, language, onLeave }: DecisionProps): ReactNode {
  const { approval, can, names, outcome } = call;
  const said = words[language];
  const digest = can.decide ? approval?.digest : undefined;
  const [seen, setSeen] = useState(digest);
  if (seen === undefined && digest !== undefined) setSeen(digest);
  const [isRejecting, setRejecting] = useState(false);
  const [problem, setProblem] = useState<string>();
  // The buttons stay off from a decision until the call is seen to have moved on.
  const standing = JSON.stringify([outcome.status, approval?.digest, approval?.signedBy]);
  const [decidedAt, setDecidedAt] = useState<string>();

  async function send(decision: ChatDecision): Promise<void> {
    onLeave();
    setDecidedAt(standing);
    setRejecting(false);
    setProblem(undefined);
    const refusal = await decide(decision).then(
      (answer) => (answer.accepted ? undefined : renderMessage(answer.error, language, { names })),
      () => said.noReply,
    );
    setProblem(refusal);
    if (refusal) setDecidedAt(undefined);
  }

  function button(label: string, action: string, onClick: () => void): ReactNode {
    const isOff = decidedAt === standing;
    return (
      <button type="button" className="cs-button" data-action={action} disabled={isOff} onClick={onClick}>
        {label}
      </button>
    );
  }

  function choices(): ReactNode {
    if (!approval || digest === undefined) {
      const cancel = () => send({ action: "cancel", id: outcome.callId });
      return can.cancel && <div className="cs-buttons">{button(said.withdraw, "cancel", cancel)}</div>;
    }
    const { id, preview, yourTurn } = approval;
    if (digest !== seen) {
      return (
        <div className="cs-notice" data-tone="warn" role="alert">
          <strong>{said.changed}</strong>
          {button(said.reread, "reread", () => {
            onLeave();
            setSeen(digest);
          })}
        </div>
      );
    }
    if (isRejecting) {
      const back = (): void => {
        onLeave();
        setRejecting(false);
      };
      return (
        <RejectForm said={said} onReject={(reason) => send({ action: "reject", id, digest, reason })} onBack={back} />
      );
    }
    const isSuspect = preview.origins.some(({ suspicious, origin }) => suspicious && origin === "untrusted");
    const absent = yourTurn?.for && localize(names?.people?.[yourTurn.for] ?? yourTurn.for, language);
    const label = absent ? said.approveFor(absent) : isSuspect ? said.approveAnyway : said.approve;
    return (
      <div className="cs-buttons">
        {button(label, isSuspect ? "approve-anyway" : "approve", () => send({ action: "approve", id, digest }))}
        {button(said.reject, "ask-reject", () => setRejecting(true))}
      </div>
    );
  }

  // Once the call has ended, its status says more than a lost reply does.
  const isProblemShown = problem && (problem !== said.noReply || can.decide || can.cancel);
  return (
    <>
      {isProblemShown && (
        <p className="cs-notice" data-tone="bad" role="alert">
          <Plain>{problem}</Plain>
        </p>
      )}
      {choices()}
    </>
  );
}
