import type { ReactNode } from "react";
import { useApi } from "../api/queries.ts";
import type { Act, CallDetail, CallState } from "../api/wire.ts";
import { linkTo } from "../shell/route.ts";
import { useSession } from "../shell/session.ts";
import { useFormat, useText } from "../text/index.ts";
import { useMessage, useNames } from "../text/reader.ts";
import { Notice, type Tone, tones } from "./marks.tsx";
import { Plain } from "./values.tsx";

const finerTones = {
  undone: "plain",
  undoing: "warn",
  undoFailed: "bad",
  rejected: "bad",
  replaced: "plain",
  paused: "warn",
  queued: "info",
  accepted: "info",
  unconnected: "warn",
} satisfies Record<string, Tone>;

const standingTones = { ...tones, ...finerTones };
const undoStandings = { open: "undoing", succeeded: "undone", failed: "undoFailed" } as const;

/** What is true of a call now. It is finer than its state, which stays "succeeded" after an undo. */
export type Standing = CallState | keyof typeof finerTones;

type Facts = Pick<CallDetail, "state" | "error" | "replacedBy" | "pausedBy" | "waitsFor" | "accepted" | "connect"> & {
  compensation?: { state: keyof typeof undoStandings };
};

/** Every view of a call takes its present state from here. */
export function standingOf({ state, compensation, error, ...call }: Facts): Standing {
  if (compensation) return undoStandings[compensation.state];
  if (call.replacedBy) return "replaced";
  if (state === "denied" && error?.code === "REJECTED") return "rejected";
  if (call.pausedBy) return "paused";
  if (call.waitsFor) return "queued";
  if (state === "ready" && call.connect) return "unconnected";
  return state === "running" && call.accepted ? "accepted" : state;
}

export function toneOf(call: Facts): Tone {
  return standingTones[standingOf(call)];
}

export function CallBadge({ call }: { call: Facts }): ReactNode {
  const t = useText();
  const names = { ...t.callStates, ...t.standing.names };
  return <span className={`badge dotted ${toneOf(call)}`}>{names[standingOf(call)]}</span>;
}

/** Who did it, when and why. */
export function ActLine({ act, name, absent }: { act: Act; name: string; absent?: string }): ReactNode {
  const t = useText();
  const { acts, inPlaceOf, because } = t.standing;
  const who = absent ? inPlaceOf(name, absent) : name;
  const chosen = Object.entries(t.attention.actions).find(([action]) => action === act.answer)?.[1].name ?? "";
  return (
    <p>
      <Plain>{acts[act.type](who, chosen) + (act.reason ? because(act.reason) : "")}</Plain>{" "}
      <time dateTime={act.at}>{useFormat().stamp(act.at)}</time>
    </p>
  );
}

function ReplacementLink({ callId }: { callId: string }): ReactNode {
  const t = useText();
  const call = useApi("GET api/calls/:id", { id: callId }).data;
  if (!call) return null;
  const href = call.approval ? linkTo("inbox", call.approval.id) : linkTo("activity", "calls", callId);
  return <a href={href}>{t.approval.seeReplacement}</a>;
}

/** How the call came to stand as it does, and what it waits for. */
export function Story({ call }: { call: CallDetail }): ReactNode {
  const t = useText();
  const format = useFormat();
  const messageOf = useMessage();
  const { user } = useSession();
  const nameOf = useNames(call.people);
  const { acts, error, answer, resendRefusal, compensation, waitsFor, pausedBy, accepted, connect } = call;
  const { remarks, links } = t.standing;
  // The error of a call that a person ended only repeats their act.
  const endedByPerson = acts.some(({ type }) => type === "rejected" || type === "cancelled" || type === "edited");
  const said = [
    error && !endedByPerson && messageOf(error),
    answer !== undefined && remarks.answer(answer),
    resendRefusal && remarks.notResent(messageOf(resendRefusal)),
    compensation?.error && remarks.undoError(compensation.error),
    waitsFor && remarks.waitsFor(waitsFor.tool),
    pausedBy?.reason && remarks.pause(pausedBy.reason),
    accepted && call.state === "running" && remarks.accepted(accepted.reference, format.stamp(accepted.until)),
    call.grants && remarks.granted,
  ];
  // An approver sees the call that they decided, but not its undo.
  const seesUndo = call.principal === user.id || user.can.operate;
  const related = [
    [links.undo, seesUndo ? compensation?.callId : undefined],
    [links.awaited, waitsFor?.callId],
    [links.original, call.repeatOf],
  ];
  return (
    <>
      {acts.map((act) => (
        <ActLine key={act.type + act.at} act={act} name={nameOf(act.by)} absent={act.for && nameOf(act.for)} />
      ))}
      {said.map(
        (text) =>
          text && (
            <p key={text}>
              <Plain>{text}</Plain>
            </p>
          ),
      )}
      {related.map(
        ([label, id]) =>
          id && (
            <a key={label} href={linkTo("activity", "calls", id)}>
              {label}
            </a>
          ),
      )}
      {call.replacedBy && <ReplacementLink callId={call.replacedBy} />}
      {connect && <a href={linkTo("connections")}>{links.connect(connect.source)}</a>}
    </>
  );
}

export function CallStatus({ call, alert }: { call: CallDetail; alert?: boolean }): ReactNode {
  const { sentences, onceApproved } = useText().standing;
  const all = call.approval && call.appliedBy === undefined ? { ...sentences, ...onceApproved } : sentences;
  return (
    <Notice tone={toneOf(call)} title={all[standingOf(call)]} alert={alert}>
      <Story call={call} />
    </Notice>
  );
}

export function Mismatch({ call: { mismatch } }: { call: CallDetail }): ReactNode {
  const { standing } = useText();
  return mismatch && <Notice tone="bad" title={standing.mismatch(standing.rowFields[mismatch])} alert />;
}
