import type { Kernel } from "../core/kernel.ts";
import { type Call, isChange } from "../core/model/call.ts";
import { nameOf } from "../core/model/digest.ts";
import type { Outcome } from "../core/model/outcome.ts";
import { isOpen } from "../core/model/states.ts";
import type { RecordWrite, StoredCall } from "../core/model/store.ts";
import type { RunWait } from "./api.ts";
import type { Lease } from "./lease.ts";
import { amendRun, journalStreamOf, type RunRecord, readRun, runKind, wakeRun } from "./record.ts";

const pageSize = 1000;
const handOffWaitMs = 30_000;

/**
 * Ids sort by the clock of the node that made them, and a run may move between nodes. So changes, which the store
 * numbers, are put in the store's order, response by response. Reads keep their places.
 */
function inOrderProposed(calls: readonly StoredCall[]): StoredCall[] {
  const changes = calls.filter(isChange);
  const responseOf = ({ turnKey, response }: Call): string => `${turnKey} ${response}`;
  const orderOf = new Map(changes.map((call) => [responseOf(call), call.order.proposed]));
  const rank = (call: Call): number => orderOf.get(responseOf(call)) ?? 0;
  changes.sort((left, right) => rank(right) - rank(left) || right.position - left.position);
  return calls.map((call) => (isChange(call) ? (changes.pop() as StoredCall) : call));
}

/** Every call in the run's turn, oldest first. The ledger, not the run's log, is the record of effects. */
export function callsOf(kernel: Kernel, run: RunRecord): Promise<StoredCall[]> {
  return conversationCalls(kernel, run, nameOf(run.id));
}

/** Every call in the run's conversation, or in one turn of it, oldest first. */
export async function conversationCalls(kernel: Kernel, run: RunRecord, turnKey?: string): Promise<StoredCall[]> {
  const turn = { stream: journalStreamOf(run), turnKey, limit: pageSize };
  const calls: StoredCall[] = [];
  for (;;) {
    const page = await kernel.store.findCalls({ ...turn, cursor: calls.at(-1)?.id });
    calls.push(...page);
    if (page.length < pageSize) return inOrderProposed(calls);
  }
}

export function waitFor(outcome: Outcome, step?: string): RunWait {
  const { callId, tool } = outcome;
  if (outcome.status === "held") return { type: "approval", callId, tool, approvalId: outcome.approval.id, step };
  return { type: outcome.status === "unknown" ? "unknown" : "call", callId, tool, step };
}

/**
 * Has the run woken when each of these calls settles, and says what it waits for.
 * Resolves with nothing if they have all settled meanwhile.
 */
export async function awaitCalls(
  lease: Lease,
  open: readonly Outcome[],
  step?: string,
  deadline = Number.POSITIVE_INFINITY,
): Promise<RunWait[] | undefined> {
  const { kernel } = lease;
  const waker = { kind: runKind, id: lease.id };
  const waits = await Promise.all(
    open.map(async (outcome) => {
      const within = outcome.status === "pending" ? await awaitHandOff(lease, outcome.callId, deadline) : [];
      if (!(await kernel.wakeWhenSettled(outcome.callId, waker))) return [];
      return [waitFor(outcome, step), ...within.map((wait) => ({ ...wait, step }))];
    }),
  );
  return waits.some((each) => each.length > 0) ? waits.flat() : undefined;
}

/** Wakes the runs that wait for a call when it comes to need a person anew, so that their readers are told. */
export function wakeForPerson(kernel: Kernel, call: Call, before: Call | undefined): RecordWrite[] {
  if ((call.state !== "held" && call.state !== "unknown") || call.state === before?.state) return [];
  return (call.wakes ?? []).flatMap(({ kind, id }) => (kind === runKind ? [wakeRun(id, kernel.clock.now())] : []));
}

/** A workflow that was called as a tool is usually quick, so its caller parks only if it does. Gives its waits. */
async function awaitHandOff(
  { kernel, watchers, readAwaited: read }: Lease,
  callId: string,
  deadline: number,
): Promise<RunWait[]> {
  const [call] = await kernel.store.calls([callId]);
  if (call?.handedTo === undefined) return [];
  const timeoutMs = Math.min(handOffWaitMs, deadline - kernel.clock.now());
  const { body } = await watchers.until(call.handedTo, ({ state }) => state !== "running", { timeoutMs, read });
  return body.waitingFor;
}

/** Cancels those of the calls that have not been sent, and the workflows that any were handed to. */
export async function withdraw(
  kernel: Kernel,
  run: RunRecord,
  calls: readonly Call[],
  reason = "The run ended.",
): Promise<void> {
  const { identity, kind } = run.body;
  for (const call of calls) {
    // An agent that proposes an earlier turn's hold again has made it its own.
    const nextId = call.replacedBy ?? (kind === "agent" ? call.repeatOf : undefined);
    if (nextId !== undefined) {
      const next = (await kernel.store.calls([nextId])).filter(({ stream }) => stream === call.stream);
      await withdraw(kernel, run, next, reason);
    } else if (!isOpen(call.state) || call.undoes) continue;
    else if (call.handedTo) {
      const cancel = { by: identity.id, reason };
      await amendRun(kernel, call.handedTo, (child) => (child.cancel || child.ending ? undefined : { cancel }));
      const child = await readRun(kernel, call.handedTo);
      if (child) await withdraw(kernel, child, await callsOf(kernel, child), reason);
      kernel.poke();
    } else if (call.state !== "running" && call.state !== "unknown") {
      await kernel.actor(identity).cancel(call.id, { reason });
    }
  }
}
