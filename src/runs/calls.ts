import type { Call } from "../core/calls/call.ts";
import type { Outcome } from "../core/calls/outcome.ts";
import { isOpen } from "../core/calls/states.ts";
import { nameOf } from "../core/digest.ts";
import type { Kernel } from "../core/kernel.ts";
import { streamOf } from "../core/principal.ts";
import type { RunWait } from "./api.ts";
import type { Lease } from "./lease.ts";
import { amendRun, type RunRecord, runKind } from "./record.ts";

const pageSize = 1000;

export function isSettled(outcome: Outcome): boolean {
  return outcome.status === "succeeded" || outcome.status === "failed";
}

/** Every call in the run's turn, oldest first. The ledger, not the run's log, is the record of effects. */
export async function callsOf(kernel: Kernel, { id, owner, body }: RunRecord): Promise<Call[]> {
  const turn = { stream: streamOf(owner, body.conversation), turnKey: nameOf(id), limit: pageSize };
  const calls: Call[] = [];
  for (;;) {
    const page = await kernel.store.findCalls({ ...turn, cursor: calls.at(-1)?.id });
    calls.push(...page);
    if (page.length < pageSize) return calls;
  }
}

export function waitFor(outcome: Outcome, step?: string): RunWait {
  const { callId, tool } = outcome;
  if (outcome.status === "held") return { type: "approval", callId, tool, approvalId: outcome.approval.id, step };
  return { type: outcome.status === "unknown" ? "unknown" : "call", callId, tool, step };
}

/** Has the run woken when each of these calls settles. Resolves false if all of them have settled already. */
export async function wakeAfter(lease: Lease, open: readonly { callId: string }[]): Promise<boolean> {
  const waker = { kind: runKind, id: lease.id };
  const registered = await Promise.all(open.map(({ callId }) => lease.kernel.wakeWhenSettled(callId, waker)));
  return registered.includes(true);
}

/** Cancels those of the calls that have not been sent, and the workflows that any were handed to. */
export async function withdraw(lease: Lease, calls: readonly Call[], reason: string): Promise<void> {
  const { kernel, body } = lease;
  const actor = kernel.actor(body.identity);
  for (const call of calls) {
    if (!isOpen(call.state) || call.undoes) continue;
    if (call.handedTo) {
      const cancel = { by: body.identity.id, reason };
      if (await amendRun(kernel, call.handedTo, (child) => (child.cancel ? undefined : { cancel }))) kernel.poke();
    } else if (call.state !== "running" && call.state !== "unknown") {
      await actor.cancel(call.id, { reason });
    }
  }
}
