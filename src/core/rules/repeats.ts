import { isCallerKey } from "../checks/candidate.ts";
import type { Call } from "../model/call.ts";
import { type Refusal, refuse } from "../model/errors.ts";
import type { Preview } from "../model/outcome.ts";
import { isOpen } from "../model/states.ts";
import type { Claim } from "../model/store.ts";
import type { Services } from "../services.ts";

const dayMs = 24 * 60 * 60 * 1000;

/** How a proposal stands to the calls before it. */
export type Repeat =
  /** It shares that call's outcome. */
  | { kind: "join"; call: Call }
  | { kind: "conflict"; refusal: Refusal }
  /** It may be a repeat or a new wish, and only the requester can say. */
  | { kind: "ask"; note: Preview["notes"][number] }
  | { kind: "new"; note?: Preview["notes"][number]; mayRepeat?: Call["mayRepeat"] };

export interface RepeatQuestion {
  /** With its `intents`, `keys` and `resource` set. */
  call: Call;
  /** The claims that it wants and does not hold yet, as they stand. */
  claims: readonly Claim[];
  /** The calls whose results the requester already had when this proposal arrived. */
  answered: ReadonlySet<string>;
  replayWindowMs?: number;
}

function isIdentical(call: Call, other: Call): boolean {
  return other.intents?.some((intent) => call.intents?.includes(intent)) ?? false;
}

/** Whether the call has had, or may yet have, an effect that stands. If not, its keys are free. */
async function stands({ ledger }: Services, call: Call): Promise<boolean> {
  if (call.state !== "succeeded") return isOpen(call.state);
  const { compensation } = call;
  if (compensation?.state !== "open") return compensation?.state !== "succeeded";
  return (await ledger.finalOf(compensation.callId))?.state !== "succeeded";
}

/** An undo takes over the key of a change that came before its original, since the original has superseded that. */
async function isSuperseded({ ledger }: Services, holder: Call, { undoes }: Call): Promise<boolean> {
  if (undoes === undefined || holder.state !== "succeeded") return false;
  return holder.id === undoes || (holder.settledAt ?? 0) <= ((await ledger.get(undoes))?.attempts[0]?.startedAt ?? 0);
}

async function byKey(services: Services, call: Call, claim: Claim): Promise<Repeat | undefined> {
  const subject = isCallerKey(claim.name) ? "This idempotency key" : "This operation's business key";
  const conflict = (reason: string): Repeat => ({
    kind: "conflict",
    refusal: refuse("CONFLICT", `${subject} ${reason}`),
  });
  if (!claim.call) return conflict("was used by an earlier call, whose result is no longer kept.");
  const holder = await services.ledger.final(claim.call);
  if (holder.id === call.id || holder.id === call.edit?.of || !(await stands(services, holder))) return undefined;
  if (!isCallerKey(claim.name) && (await isSuperseded(services, holder, call))) return undefined;
  // An edit that changed the business key has freed the old one.
  if (holder.id !== claim.callId && !isCallerKey(claim.name) && !holder.keys?.includes(claim.name)) return undefined;
  if (holder.undoes && call.undoes && holder.undoes !== call.undoes) return conflict("was used to undo another call.");
  if (holder.owner === call.owner && isIdentical(call, holder)) return { kind: "join", call: holder };
  return conflict("is taken by another call, with other arguments or from someone else.");
}

/** The last identical call in this turn, and the changes that the turn has made since. */
async function lastInTurn(services: Services, call: Call): Promise<{ earlier: Call; between: Call[] } | undefined> {
  const between: Call[] = [];
  for await (const row of services.ledger.scan({ stream: call.stream, turnKey: call.turnKey, order: "newest" })) {
    if (row.id === call.id || row.replacedBy) continue;
    // A call that this turn joined in another counts as its own; one that it made itself is met in its place.
    const other = await services.ledger.final(row);
    if (other.id !== row.id && other.stream === call.stream && other.turnKey === call.turnKey) continue;
    if (other.id === call.edit?.of) continue;
    const counts = await stands(services, other);
    if (isIdentical(call, other)) {
      if (counts || other.error?.code === "REJECTED") return { earlier: other, between };
    } else if (counts && other.effect !== "read") between.push(other);
  }
  return undefined;
}

/** Set A, set B, set A is a new wish only if B happens. */
function after(earlier: Call, touches: readonly Call[]): Repeat {
  if (touches.some(({ state }) => state === "succeeded")) return { kind: "new" };
  return { kind: "new", mayRepeat: { callId: earlier.id, unless: touches.map(({ id }) => id) } };
}

/** Decides a `mayRepeat`, once no change is ahead of the call on its resource. */
export async function repeatAfterAll(services: Services, call: Call): Promise<Repeat | undefined> {
  const { ledger, store } = services;
  if (!call.mayRepeat) return undefined;
  for (const row of await store.calls(call.mayRepeat.unless)) {
    const touch = await ledger.final(row);
    if (touch.state === "succeeded" && touch.resource === call.resource) return undefined;
  }
  const earlier = await ledger.finalOf(call.mayRepeat.callId);
  return earlier && (await stands(services, earlier)) ? { kind: "join", call: earlier } : undefined;
}

function withinTurn(call: Call, earlier: Call, between: readonly Call[]): Repeat | undefined {
  const join: Repeat = { kind: "join", call: earlier };
  const touches = call.resource === undefined ? [] : between.filter((other) => other.resource === call.resource);
  const isTouched = touches.length > 0;
  if (isOpen(earlier.state)) {
    // Only one response can show that a second, unresolved A is meant: set A, set B, set A.
    return isTouched && earlier.response === call.response ? after(earlier, touches) : join;
  }
  if (earlier.state !== "succeeded") return join;
  if (call.effect === "read" || (call.keys?.length && !earlier.edit)) return undefined;
  if (isTouched) return after(earlier, touches);
  const cameBetween = between.some(({ attempts, response }) => attempts.length > 0 || response === call.response);
  if (call.resource !== undefined || !cameBetween) return join;
  const message = "An identical call already succeeded in this turn. Approve only if it is meant to happen again.";
  return { kind: "ask", note: { kind: "repeat", message, callId: earlier.id } };
}

/** Later changes to its resource. Someone else's would not show that this requester means theirs twice. */
async function ownChangesSince(services: Services, { id, owner, resource }: Call): Promise<Call[]> {
  const changes: Call[] = [];
  for await (const other of services.ledger.scan({ owner, changesOnly: true, cursor: id })) {
    if (other.resource === resource && (await stands(services, other))) changes.push(other);
  }
  return changes;
}

async function acrossTurns(services: Services, question: RepeatQuestion, holder: Call): Promise<Repeat> {
  const { call, claims, answered, replayWindowMs = 0 } = question;
  if (isOpen(holder.state)) return { kind: "join", call: holder };
  if (holder.state !== "succeeded" || !(await stands(services, holder))) return { kind: "new" };
  const now = services.clock.now();
  const ageMs = now - (holder.settledAt ?? 0);
  const isUnanswered = !answered.has(holder.id) && (holder.stream === call.stream || ageMs < dayMs);
  const isRecent = call.effect !== "read" && now - (holder.deliveredAt ?? 0) < replayWindowMs;
  if (!call.keys?.length && (isUnanswered || isRecent)) {
    const isLast = claims.every(({ name, callId }) => name !== call.resource || callId === holder.id);
    const touches = isUnanswered || isLast ? [] : await ownChangesSince(services, holder);
    if (touches.length === 0) return { kind: "join", call: holder };
    if (touches.every(({ state }) => isOpen(state))) return after(holder, touches);
  }
  if (ageMs >= dayMs || call.effect === "read") return { kind: "new" };
  const message = `An identical call succeeded at ${new Date(holder.settledAt ?? 0).toISOString()}.`;
  return { kind: "new", note: { kind: "recent_success", message, callId: holder.id } };
}

/** Decides whether a proposal repeats an earlier call: by its keys first, then by its tool and arguments. */
export async function findRepeat(services: Services, question: RepeatQuestion): Promise<Repeat> {
  const { call, claims } = question;
  let found: Repeat = { kind: "new" };
  for (const claim of claims) {
    const repeat = call.keys?.includes(claim.name) ? await byKey(services, call, claim) : undefined;
    if (repeat?.kind === "conflict") return repeat;
    found = repeat ?? found;
  }
  const holders = claims.flatMap((claim) => (claim.call && call.intents?.includes(claim.name) ? [claim.call] : []));
  if (found.kind === "join" || holders.length === 0) return found;

  const inTurn = await lastInTurn(services, call);
  const repeat = inTurn && withinTurn(call, inTurn.earlier, inTurn.between);
  if (repeat?.kind === "join" || (repeat && inTurn && isOpen(inTurn.earlier.state))) return repeat;
  for (const holder of holders) {
    const final = await services.ledger.final(holder);
    if (final.id === call.id || final.id === call.edit?.of || (repeat && !isOpen(final.state))) continue;
    found = await acrossTurns(services, question, final);
    if (found.kind === "join") return found;
  }
  return repeat ?? found;
}

/** Read from the first look at the claims, since a call that is answered while this one is checked was simultaneous. */
export async function answeredAmong(
  { ledger }: Services,
  claims: readonly Claim[],
  proposedAt: number,
): Promise<Set<string>> {
  const answered = new Set<string>();
  for (const { call } of claims) {
    const final = call && (await ledger.final(call));
    if (final?.deliveredAt !== undefined && final.deliveredAt <= proposedAt) answered.add(final.id);
  }
  return answered;
}
