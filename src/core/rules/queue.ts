import type { Call } from "../model/call.ts";
import { refuse } from "../model/errors.ts";
import { isOpen } from "../model/states.ts";
import type { Services } from "../services.ts";

/** The place of an operator's action, which sorts before every other. */
export const firstPlace = "";

/** Where a change stands among the open changes on its resource. */
export interface Standing {
  place: string;
  /** The call directly before it, if it must wait. */
  behind?: Call;
  /** Whose call keeps the queue from moving until a person or a recovery acts. */
  stuckOn?: "own" | "other";
  /** The waiting calls that an operator's action passes. */
  passes: Call[];
}

/** Whether the call waits for something slower than an attempt. */
export function isStuck(call: Call): boolean {
  if (call.state === "ready" && (call.notBefore !== undefined || call.postponed !== undefined)) return true;
  return call.state === "held" || call.doubt !== undefined || call.handedTo !== undefined;
}

/** A call with no place yet is put last. That holds only if it then takes the resource's claim as it was read before. */
export async function standingOf(services: Services, call: Call): Promise<Standing> {
  const { resourceQueue } = services.limits;
  const found = await services.store.findCalls({ openOn: call.resource, limit: 2 * resourceQueue + 2 });
  const open = found.filter((other) => other.id !== call.id && other.id !== call.edit?.of);
  open.sort((left, right) => Number(left.place) - Number(right.place));
  if (call.place === firstPlace) {
    const behind = open.find((other) => other.state === "running" && !other.handedTo);
    return { place: firstPlace, behind, passes: behind ? [] : open };
  }
  if (call.place === undefined && open.length >= resourceQueue) {
    throw refuse("UNAVAILABLE", `${resourceQueue} changes already wait for this record (limits.resourceQueue).`);
  }
  const place = call.place ?? String(Number(open.at(-1)?.place ?? 0) + 1);
  const ahead = open.filter((other) => Number(other.place) < Number(place));
  const stuck = ahead.filter(isStuck);
  const stuckOn = stuck.some((other) => other.owner !== call.owner) ? "other" : stuck.length > 0 ? "own" : undefined;
  return { place, behind: ahead.at(-1), stuckOn, passes: [] };
}

/** The call that this one follows in its response, while that is open. Refuses if it did not succeed. */
export async function openForerunner({ ledger }: Services, call: Call): Promise<Call | undefined> {
  if (!call.follows) return undefined;
  const forerunner = await ledger.finalOf(call.follows);
  if (forerunner?.state === "succeeded") return undefined;
  if (forerunner && isOpen(forerunner.state)) return forerunner;
  throw refuse("CANCELLED", "An earlier change to the same record in this response did not succeed.");
}
