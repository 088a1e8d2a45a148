import { isCallerKey } from "../ledger/claims.ts";
import type { Ledger } from "../ledger/ledger.ts";
import {
  type Call,
  isChange,
  isSameResponse,
  isSameTurn,
  isWorkedOnElsewhere,
  type Predecessor,
  type RepeatHints,
  sharesUpstream,
} from "../model/call.ts";
import type { Note } from "../model/outcome.ts";
import { isOpen, openStates } from "../model/states.ts";
import type { Claim, StoredCall } from "../model/store.ts";
import { say } from "../model/text/phrase.ts";
import type { Told } from "../model/text/reader.ts";
import type { Tool } from "../model/tool.ts";
import { isIdentical, stands } from "./keys.ts";

/** The store leaves the rest out, or a run of replays would fill the page and hide a real change. */
const mayHaveEffect = { states: ["succeeded", "errored", ...openStates], newestFirst: true } as const;
const dayMs = 24 * 60 * 60 * 1000;
const nextTurnMs = 10 * 60 * 1000;
const mostLaterChanges = 500;

/** How a proposal stands to the last identical one. */
export type Repeat =
  /** It shares that call's outcome. */
  | { kind: "join"; call: Call }
  /** It may be a repeat or a new wish, and only the requester can say. */
  | { kind: "ask"; note: Note }
  | { kind: "new"; note?: Note };

/** Whether `call`'s turn made `earlier`, or was answered with it. */
async function belongsToTurn(ledger: Ledger, earlier: Call, call: Call): Promise<boolean> {
  if (isSameTurn(earlier, call)) return true;
  const { stream, turnKey, tool } = call;
  for await (const row of ledger.scan({ stream, turnKey, tool, states: ["repeated"] })) {
    if ((await ledger.final(row)).id === earlier.id) return true;
  }
  return false;
}

/** A call that was rejected, or failed once approved, and whose requester has not been told. */
export function isUntoldFailure(call: Call): boolean {
  return awaitsCollection(call) && (call.state === "denied" || call.state === "failed");
}

/** An MCP client has no other way to learn of such a failure than by repeating its call. */
function collectsFailure(call: Call, other: Call, hints: RepeatHints | undefined): boolean {
  if (hints?.replayWindowMs === undefined || call.version > 0 || other.stream !== call.stream) return false;
  return isUntoldFailure(other) && call.createdAt - (other.settledAt ?? 0) < dayMs;
}

/** From this call back, the first identical one that still counts. A failed one does not; a rejection does, in its turn. */
async function lastThatCounts(
  ledger: Ledger,
  call: Call,
  from: StoredCall | undefined,
  hints: RepeatHints | undefined,
): Promise<StoredCall | undefined> {
  for (let row = from; row; row = row.mayRepeat && (await ledger.get(row.mayRepeat.callId))) {
    const other = await ledger.final(row);
    if (other.id === call.id || other.id === call.edit?.of) continue;
    if (await stands(ledger, other)) return other;
    if (other.error?.code === "REJECTED" && (await belongsToTurn(ledger, other, call))) return other;
    if (row === from && collectsFailure(call, other, hints)) return other;
  }
  return undefined;
}

/** The principal's last identical call that still counts. A queued call looks back from where it was proposed. */
export async function lastIdentical(
  ledger: Ledger,
  call: Call,
  claims: readonly Claim[],
  hints: RepeatHints | undefined,
): Promise<StoredCall | undefined> {
  // Different keys are different changes, however alike.
  const callerKey = call.keys?.find(isCallerKey);
  if (callerKey) {
    const holder = claims.find(({ name }) => name === callerKey)?.call;
    const other = holder && (await ledger.final(holder));
    return other && isIdentical(call, other) && collectsFailure(call, other, hints) ? other : undefined;
  }
  const holders = claims.flatMap((claim) => (call.intents?.includes(claim.name) ? [claim.call] : []));
  if (call.version > 0 && call.mayRepeat) holders.push(await ledger.get(call.mayRepeat.callId));
  let last: StoredCall | undefined;
  for (const holder of holders) {
    const found = await lastThatCounts(ledger, call, holder, hints);
    if (found && (!last || found.order.proposed > last.order.proposed)) last = found;
  }
  return last;
}

function latestOrderOf({ order }: StoredCall): number {
  return order.settled ?? order.proposed;
}

/** The order after which other changes count as following this one. */
function endOf(call: StoredCall): number {
  return call.writtenOffAt ?? latestOrderOf(call);
}

/** A waiting change's `sentAfter`, as it is about to be sent. What has ended by then cannot overtake it. */
export async function sentAfterFor(ledger: Ledger, call: Call): Promise<number | undefined> {
  if (call.attempts.length > 0 || call.resource !== undefined || !isChange(call)) return call.sentAfter;
  const [latest] = await ledger.store.changesAfter({ owner: call.owner, newestFirst: true }, 0, 1);
  return latest && latestOrderOf(latest);
}

/** The principal's changes that may have taken effect after one with no resource, since nothing makes those take turns. */
async function overlapping(ledger: Ledger, earlier: StoredCall): Promise<StoredCall[]> {
  const { owner, stream, order, sentAfter = order.proposed, createdAt } = earlier;
  const found = await ledger.store.changesAfter({ owner, ...mayHaveEffect }, sentAfter, mostLaterChanges);
  // A target's job or a run is not done until it ends, so neither its own steps nor what ran meanwhile come after it.
  if (earlier.accepted || earlier.wasHandedOff) {
    return found.filter((other) => other.order.proposed > endOf(earlier));
  }
  // One that was proposed before it can still be on its way.
  const open = await ledger.store.findCalls({ stream, states: openStates, changesOnly: true, limit: mostLaterChanges });
  const isOnItsWay = ({ order, attempts }: StoredCall): boolean =>
    order.proposed <= sentAfter && createdAt - (attempts.at(-1)?.startedAt ?? 0) < nextTurnMs;
  return [...found, ...open.filter(isOnItsWay)];
}

/** The changes that count as after `earlier`: to its resource, or with none, the principal's own. Newest first. */
async function changesAfter(ledger: Ledger, earlier: StoredCall, except?: Call): Promise<StoredCall[]> {
  const { resource } = earlier;
  // Changes to one resource take effect in the order in which they settle.
  const found = await (resource === undefined
    ? overlapping(ledger, earlier)
    : ledger.store.changesAfter({ resource, ...mayHaveEffect }, endOf(earlier), mostLaterChanges));
  const later: StoredCall[] = [];
  for (const other of found) {
    if (other.id === earlier.id || other.id === except?.id || other.id === except?.edit?.of) continue;
    if (sharesUpstream(other, earlier)) later.push(other);
  }
  return later;
}

export function wasSent({ state, doubt }: Call): boolean {
  return state === "succeeded" || state === "errored" || state === "running" || doubt !== undefined;
}

/** Whether an open change with no resource has been sent, and another of its principal's may have taken effect since. */
export async function mayBeOvertaken(ledger: Ledger, open: StoredCall, call: Call): Promise<boolean> {
  if (open.resource !== undefined || !isChange(open) || !isOpen(open.state) || !wasSent(open)) return false;
  if (isWorkedOnElsewhere(open)) return false;
  const later = (await changesAfter(ledger, open, call)).filter(
    (other) => wasSent(other) && isProposedAfter(other, open),
  );
  // Calls that were approved together run together, and their client may come to collect them before they have ended.
  return later.some((other) => !awaitsCollection(open) || !awaitsCollection(other));
}

function isProposedAfter(call: Call & Partial<StoredCall>, other: StoredCall): boolean {
  return (call.order?.proposed ?? Number.POSITIVE_INFINITY) > other.order.proposed;
}

/** An approved call whose result the requester has still to fetch. */
export function awaitsCollection({ approval, deliveredAt }: Call): boolean {
  return approval !== undefined && deliveredAt === undefined;
}

/** Whether a saved result no longer describes its record, as far as the ledger knows. */
export async function hasChangedSince(ledger: Ledger, succeeded: Call): Promise<boolean> {
  if (!isChange(succeeded) || (succeeded.resource === undefined && !succeeded.compensation)) return false;
  const stored = await ledger.get(succeeded.id);
  if (!stored) return false;
  if (!(await stands(ledger, stored))) return true;
  return stored.resource !== undefined && (await changesAfter(ledger, stored)).some(wasSent);
}

function timeOf({ settledAt = 0 }: Call): string {
  return new Date(settledAt).toISOString();
}

function ask(earlier: Call, why: Told): Repeat {
  return { kind: "ask", note: { kind: "repeat", ...why, callId: earlier.id } };
}

function askAfterSuccess(earlier: Call, later: readonly Call[]): Repeat {
  const tools = [...new Set(later.filter(wasSent).map(({ tool }) => tool))].slice(0, 5).reverse();
  return ask(earlier, say("repeats_success", { at: timeOf(earlier), tools }));
}

/** The rows of the repeats table for an earlier change that succeeded. The first that fits decides. */
async function afterSuccess(
  ledger: Ledger,
  call: Call,
  seen: Predecessor,
  earlier: StoredCall,
  tool: Tool,
): Promise<Repeat> {
  const later = await changesAfter(ledger, earlier, call);
  const replay: Repeat = { kind: "join", call: earlier };
  const asked = askAfterSuccess(earlier, later);
  const ageMs = call.createdAt - (earlier.settledAt ?? 0);
  const sent = later.filter((other) => wasSent(other) || (!call.resource && isSameResponse(other, call)));

  if (seen.undelivered && !isSameResponse(earlier, call)) {
    // Calls that were approved together are collected one by one, whichever of them ran last. But a proposal that was
    // queued behind a change may well be meant to follow it.
    const isCollecting = earlier.approval !== undefined && call.version === 0;
    const mayHaveOvertaken = (other: StoredCall): boolean =>
      !isCollecting || (isProposedAfter(other, earlier) && !awaitsCollection(other));
    const hasMovedOn = later.some(({ order }) => order.proposed > endOf(earlier)) || sent.some(mayHaveOvertaken);
    if (ageMs < dayMs && !hasMovedOn) return replay;
    return tool.repeats === "run" ? { kind: "new" } : asked;
  }
  if (tool.repeats === "run") return { kind: "new" };
  const inTurn = await belongsToTurn(ledger, earlier, call);
  if (tool.repeats === "ask" && (inTurn || ageMs < dayMs)) return asked;

  const note = { kind: "recent_success", ...say("recent_success", { at: timeOf(earlier) }) } as const;
  const fresh: Repeat = { kind: "new", note: ageMs < dayMs ? { ...note, callId: earlier.id } : undefined };
  // Only a change that the requester made between the two, or has heard the end of, shows that this one is meant anew.
  // An undo is filed under the requester's name, but may be an operator's or a workflow's doing.
  const isOwnBetween = (other: StoredCall): boolean =>
    other.owner === call.owner &&
    other.undoes === undefined &&
    (isProposedAfter(other, earlier) || other.deliveredAt !== undefined) &&
    isProposedAfter(call, other);
  if (call.resource && sent.some(isOwnBetween)) return fresh;
  const inWindow = !!seen.replayWindowMs && call.createdAt - (earlier.deliveredAt ?? 0) < seen.replayWindowMs;
  if ((inTurn || inWindow) && sent.length > 0) return asked;
  if (inTurn) return replay;
  if (inWindow) return seen.canAsk ? asked : replay;

  const isNextTurn = earlier.stream === call.stream && !seen.singleCall && seen.replayWindowMs === undefined;
  if (!isNextTurn || call.effect !== "write" || ageMs >= nextTurnMs) return fresh;
  const own = call.resource ? await changesAfter(ledger, { ...earlier, resource: undefined }, call) : later;
  const isOfLaterTurn = (other: StoredCall): boolean =>
    isOwnBetween(other) &&
    isProposedAfter(other, earlier) &&
    other.stream === call.stream &&
    !isSameTurn(other, earlier);
  return own.some((other) => wasSent(other) && isOfLaterTurn(other)) ? fresh : asked;
}

/** Decides what a proposal means, given the last identical call and what was known of that when it arrived. */
export async function judgeRepeat(
  ledger: Ledger,
  call: Call,
  seen: Predecessor,
  earlier: StoredCall,
  tool: Tool,
): Promise<Repeat> {
  const join: Repeat = { kind: "join", call: earlier };
  const inResponse = isSameResponse(earlier, call);
  // Even where each proposal is new, proposing again is the only way to collect a call that has waited.
  const mayCollect = !inResponse && (earlier.approval !== undefined || earlier.doubt !== undefined);
  if (tool.repeats === "run" && !mayCollect) return { kind: "new" };
  if (isOpen(earlier.state)) {
    return tool.repeats === "ask" && inResponse ? ask(earlier, say("repeats_open")) : join;
  }
  if (earlier.state === "errored") {
    // An MCP client has no other way to learn the error of a call that was approved elsewhere.
    const collects = seen.replayWindowMs !== undefined && seen.undelivered && earlier.approval !== undefined;
    if (collects && call.createdAt - (earlier.settledAt ?? 0) < dayMs) return join;
    return ask(earlier, say("repeats_errored", { at: timeOf(earlier), answer: earlier.answer ?? "" }));
  }
  if (earlier.state !== "succeeded") return join;
  if (isChange(call)) return afterSuccess(ledger, call, seen, earlier, tool);
  return seen.undelivered && call.createdAt - (earlier.settledAt ?? 0) < dayMs ? join : { kind: "new" };
}
