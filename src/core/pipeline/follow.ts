import type { WaitOptions, Watch } from "../ledger/changes.ts";
import { cancelStep } from "../ledger/steps.ts";
import { type Call, inStage, isStuck } from "../model/call.ts";
import { isOpen } from "../model/states.ts";
import { say } from "../model/text/phrase.ts";
import { stuckOnOf } from "../rules/queue.ts";
import { asStoreError } from "../scheduling/persist.ts";
import { advance, isDue } from "./advance.ts";
import type { Caller } from "./request.ts";
import type { PipelineServices } from "./services.ts";

/**
 * The call, or what it repeats or was edited into, once `isOver` accepts it or the wait ends. An outage is sat out.
 * `isOver` is asked again only when the call changes.
 */
export function awaitCall(
  { ledger, clock }: Pick<PipelineServices, "ledger" | "clock">,
  known: Call,
  isOver: (call: Call) => boolean,
  options: WaitOptions,
): Promise<Call> {
  let last: Call | undefined;
  const look = async (watch: Watch): Promise<Call> => {
    try {
      last = (await ledger.finalOf(last?.id ?? known.id, watch)) ?? last ?? known;
    } catch (error) {
      if (!last) throw error;
      asStoreError(error);
      watch.lookAt(clock.now());
    }
    return last;
  };
  return ledger.changes.until(look, isOver, options);
}

/**
 * Stays with a call while it is moving: queued behind an attempt, running or about to retry. It returns as soon as
 * the call waits for a person or a recovery. It never rejects for the store, since the call may have run by then.
 * The caller drives `ownId`, which it has reserved, and withdraws it when aborted.
 */
export async function follow(services: PipelineServices, row: Call, ownId: string, caller?: Caller): Promise<Call> {
  const { ledger, clock, closing, limits } = services;
  const deadline = clock.now() + limits.resourceWaitMs;
  const watch = ledger.changes.watch();
  let call = row;
  let watchedId: string | undefined;
  try {
    for (;;) {
      call = await ledger.final(call, watch);
      if (!isOpen(call.state) || isStuck(call)) return call;
      const isOwn = call.id === ownId;
      if (caller?.signal?.aborted) {
        return isOwn ? await ledger.update(call, (now) => cancelStep(now, say("caller_stopped"))) : call;
      }
      const stuckOn = call.state === "checking" ? await stuckOnOf(services, call, watch) : undefined;
      const now = clock.now();
      if (stuckOn === "own" || now >= deadline || closing.aborted) return call;
      const mayMove = isOwn && (stuckOn === "other" || isDue(call, now));
      let next = mayMove ? await advance(services, call, caller) : call;
      // It may have changed before it was watched, or `advance` may have lost a race.
      if (next === call && (mayMove || watchedId !== call.id)) {
        next = (await ledger.get(call.id, watch)) ?? call;
        watchedId = call.id;
      }
      if (next.version === call.version) {
        watch.lookAt(deadline);
        if (isOwn) watch.lookAt(mayMove ? now : call.dueAt);
        await watch.next(caller?.signal);
        next = (await ledger.get(call.id, watch)) ?? call;
      }
      call = next;
    }
  } catch (error) {
    services.report(asStoreError(error));
    // A repeat whose original cannot be read is open, as far as anyone can tell.
    if (!call.repeatOf && !call.replacedBy) return call;
    return inStage({ ...call, id: call.repeatOf ?? call.id }, { state: "checking" });
  } finally {
    watch.close();
  }
}

/** Keeps this process's sweeps off a call while `work` drives it, and hands it back to them afterwards. */
export async function whileReserved(
  { background }: Pick<PipelineServices, "background">,
  id: string,
  work: () => Promise<Call>,
): Promise<Call> {
  const isReserved = background.reserve(id);
  let call: Call | undefined;
  try {
    call = await work();
    return call;
  } finally {
    if (isReserved) background.unreserve(id);
    if (call?.dueAt !== undefined) background.wakeAt(call.dueAt);
  }
}
