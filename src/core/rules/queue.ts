import type { Watch } from "../ledger/changes.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Call } from "../model/call.ts";
import { isSameResponse, isStuck } from "../model/call.ts";
import { refuse } from "../model/errors.ts";
import type { Limits } from "../model/limits.ts";
import { isOpen } from "../model/states.ts";
import { say } from "../model/text/phrase.ts";

/** The place of an operator's action, which sorts before every other. */
export const firstPlace = "";

/** Where a change stands among the open changes on its resource. */
export interface QueuePosition {
  place: string;
  /** The call directly before it, if it must wait. */
  behind?: Call;
  /** Whose call keeps it waiting until a person or a recovery acts. */
  stuckOn?: "own" | "other";
  /** The changes that it waits for, in their order. */
  ahead: Call[];
  /** The waiting calls that it overtakes. Bump their versions when it starts, so that none starts from a stale read. */
  passes: Call[];
}

export const emptyQueue: QueuePosition = { place: "1", ahead: [], passes: [] };

/**
 * The calls that wait for a person or a date, themselves or behind one that does. Nothing of theirs is at the target,
 * so they hold up only later changes of their own response or tool.
 */
function parkedAmong(queue: readonly Call[]): Set<Call> {
  const parked = new Set<Call>();
  for (const call of queue) {
    if (call.state === "running" || call.doubt) continue;
    const isBehindParked = [...parked].some((earlier) => isTiedTo(earlier, call));
    if (call.state === "held" || call.notBefore !== undefined || isBehindParked) parked.add(call);
  }
  return parked;
}

function isTiedTo(earlier: Call, later: Call): boolean {
  return earlier.tool === later.tool || isSameResponse(earlier, later);
}

/** A call with no place yet is put last. That holds only if it then takes the resource's claim as it was read before. */
export async function queuePositionOf(
  { ledger, limits }: { ledger: Ledger; limits: Limits },
  call: Call,
  watch?: Watch,
): Promise<QueuePosition> {
  const { resourceQueue } = limits;
  const found = await ledger.store.findCalls({ openOn: call.resource, limit: 2 * resourceQueue + 2 });
  const open: Call[] = found.filter((other) => other.id !== call.id && other.id !== call.edit?.of);
  for (const other of open) watch?.saw("call", other.id, other);
  open.sort((left, right) => Number(left.place) - Number(right.place));
  if (call.place === undefined && open.length >= resourceQueue) {
    throw refuse("UNAVAILABLE", say("queue_full", { count: resourceQueue }));
  }
  const place = call.place ?? String(Number(open.at(-1)?.place ?? 0) + 1);
  const isEarlier = (other: Call): boolean => place === firstPlace || Number(other.place) < Number(place);
  const parked = parkedAmong(open);
  const holdsUp = (other: Call): boolean => {
    // An operator's action jumps the queue, and a resend already had its turn. Both wait only for work at the target.
    if (place === firstPlace || call.doubt) return other.state === "running" && other.handedTo === undefined;
    // A later change may have overtaken this one while it was held.
    if (other.state === "running" || other.doubt) return true;
    return isEarlier(other) && (!parked.has(other) || isTiedTo(other, call));
  };
  const ahead = open.filter(holdsUp);
  const stuck = place === firstPlace ? [] : ahead.filter((other) => isStuck(other) || parked.has(other));
  const stuckOn = stuck.some((other) => other.owner !== call.owner) ? "other" : stuck.length > 0 ? "own" : undefined;
  return {
    place,
    behind: ahead.at(-1),
    stuckOn,
    ahead,
    passes: ahead.length > 0 ? [] : open.filter((other) => isEarlier(other) || call.doubt),
  };
}

/** Whose call keeps a queued one waiting. With no resource it is in no queue, and waits only for an identical call. */
export async function stuckOnOf(
  services: { ledger: Ledger; limits: Limits },
  queued: Call,
  watch?: Watch,
): Promise<QueuePosition["stuckOn"]> {
  if (queued.resource !== undefined) return (await queuePositionOf(services, queued, watch)).stuckOn;
  const awaitedId = queued.waitsFor?.callId;
  if (awaitedId === undefined) return undefined;
  const awaited = await services.ledger.get(awaitedId);
  watch?.saw("call", awaitedId, awaited);
  return awaited && isStuck(awaited) ? "own" : undefined;
}

/** The call that this one follows in its response, while that is open. Refuses if it did not succeed. */
export async function openForerunner(ledger: Ledger, call: Call): Promise<Call | undefined> {
  if (!call.follows) return undefined;
  const forerunner = await ledger.finalOf(call.follows);
  if (forerunner?.state === "succeeded") return undefined;
  if (forerunner && isOpen(forerunner.state)) return forerunner;
  throw refuse("CANCELLED", say("earlier_change_failed"));
}
