import { plainError } from "../access/views.ts";
import type { Step } from "../ledger/ledger.ts";
import type { Call } from "../model/call.ts";
import { sleep } from "../model/clock.ts";
import { isOpen } from "../model/states.ts";
import { isStuck, standingOf } from "../rules/queue.ts";
import { asStoreError } from "../scheduling/persist.ts";
import type { Services } from "../services.ts";
import { advance, isDue } from "./advance.ts";
import type { Caller } from "./origin.ts";

const firstPollMs = 10;
const longestPollMs = 200;

/** Ends a call that has not been sent, or whose every attempt was refused. */
export function cancelStep(call: Call, message: string, details: Step["details"] = {}): Step | undefined {
  if (!["checking", "held", "ready"].includes(call.state) || call.doubt) return undefined;
  const error = plainError(call.id, "CANCELLED", message);
  return { event: "cancelled", details: { ...details, error }, set: { state: "cancelled", error } };
}

/** Waits until the call, or what it repeats or was edited into, has settled. It gives that call as it last stood. */
export async function awaitSettled(
  services: Services,
  call: Call,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<Call> {
  const { ledger, clock, closing } = services;
  const deadline = clock.now() + timeoutMs;
  let current = await ledger.final(call);
  for (let pollMs = firstPollMs; isOpen(current.state); pollMs = Math.min(2 * pollMs, longestPollMs)) {
    const leftMs = deadline - clock.now();
    if (leftMs <= 0 || signal?.aborted || closing.aborted) break;
    try {
      current = await ledger.final(await ledger.next(current, Math.min(pollMs, leftMs), signal, closing));
    } catch (error) {
      asStoreError(error);
      await sleep(clock, Math.min(longestPollMs, leftMs), closing);
    }
  }
  return current;
}

/**
 * Stays with a call while it is moving: queued behind an attempt, running or about to retry. It returns as soon as
 * the call waits for a person or a recovery. It never rejects for the store, since the call may have run by then.
 * The caller drives `ownId`, which it has in hand, and withdraws it when aborted.
 */
export async function follow(services: Services, row: Call, ownId: string | undefined, caller?: Caller): Promise<Call> {
  const { ledger, clock, closing, limits } = services;
  const deadline = clock.now() + limits.resourceWaitMs;
  let call = row;
  try {
    for (let pollMs = firstPollMs; ; pollMs = Math.min(2 * pollMs, longestPollMs)) {
      call = await ledger.final(call);
      if (!isOpen(call.state) || isStuck(call)) return call;
      const isOwn = call.id === ownId;
      if (caller?.signal?.aborted) {
        return isOwn
          ? await ledger.update(call, (current) => cancelStep(current, "The caller stopped the request."))
          : call;
      }
      const stuckOn = call.state === "checking" ? (await standingOf(services, call)).stuckOn : undefined;
      const now = clock.now();
      if (stuckOn === "own" || now >= deadline || closing.aborted) return call;
      const moved = isOwn && (stuckOn === "other" || isDue(call, now)) ? await advance(services, call, caller) : call;
      const untilDueMs = isOwn && !isDue(call, now) ? (call.dueAt ?? deadline) - now : pollMs;
      call = moved === call ? await ledger.next(call, Math.min(pollMs, untilDueMs), caller?.signal, closing) : moved;
    }
  } catch (error) {
    services.report(asStoreError(error));
    // A repeat whose original cannot be read is open, as far as anyone can tell.
    return call.repeatOf || call.replacedBy ? { ...call, id: call.repeatOf ?? call.id, state: "checking" } : call;
  }
}

/** Keeps sweeps off a call while `work` drives it, and hands it back to them afterwards. */
export async function inHand(services: Services, id: string, work: () => Promise<Call>): Promise<Call> {
  const { background } = services;
  const isTaken = background.take(id);
  let call: Call | undefined;
  try {
    call = await work();
    return call;
  } finally {
    if (isTaken) background.drop(id);
    if (call?.dueAt !== undefined) background.wakeAt(call.dueAt);
  }
}
