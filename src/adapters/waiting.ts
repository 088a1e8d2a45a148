import type { Kernel, Watch } from "../core/kernel.ts";
import { type Call, isStuck } from "../core/model/call.ts";
import { isOpen } from "../core/model/states.ts";

/** How long a framework waits for a call that is under way, before the model is told that it is in progress. */
const longestWaitMs = 30_000;

/** The call whose outcome this one shares: itself, the one that it repeats, or an edit's replacement. */
export async function finalCall(kernel: Kernel, callId: string, watch?: Watch): Promise<Call | undefined> {
  const [call] = await kernel.store.calls([callId]);
  watch?.saw("call", callId, call);
  const nextId = call?.repeatOf ?? call?.replacedBy;
  return (nextId !== undefined && (await finalCall(kernel, nextId, watch))) || call;
}

/** Whether an open call waits, itself or through its queue, for a person, a date or the target's own job. */
async function isParked(kernel: Kernel, call: Call, watch: Watch): Promise<boolean> {
  // A workflow that was called as a tool is usually quick.
  if (call.handedTo !== undefined && !call.doubt) return false;
  if (isStuck(call) || call.connect) return true;
  if (!call.waitsFor) return false;
  const before = call.waitsFor.callId === undefined ? undefined : await finalCall(kernel, call.waitsFor.callId, watch);
  return !before || (isOpen(before.state) && (await isParked(kernel, before, watch)));
}

/** The final call, once it has ended or is parked, or when time is up. */
export async function atRest(
  kernel: Kernel,
  callId: string,
  { signal, timeoutMs = longestWaitMs }: { signal?: AbortSignal; timeoutMs?: number } = {},
): Promise<Call | undefined> {
  async function look(watch: Watch): Promise<{ call: Call | undefined; rests: boolean }> {
    watch.add(callId);
    const call = await finalCall(kernel, callId, watch);
    return { call, rests: !call || !isOpen(call.state) || (await isParked(kernel, call, watch)) };
  }
  return (await kernel.changes.until(look, ({ rests }) => rests, { signal, timeoutMs })).call;
}
