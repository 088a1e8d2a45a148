import type { Principal } from "../../core/model/principal.ts";
import type { Lease, Verdict } from "../lease.ts";
import type { LogBodies } from "../log.ts";
import type { Agent } from "./definition.ts";
import { readHistory } from "./entries.ts";
import { AgentLoop, type AgentTask } from "./loop.ts";

async function readUnskipped(lease: Lease): Promise<Pick<AgentTask, "history" | "skipped">> {
  const { log: stream, skipped } = lease.body;
  const [first] = skipped ? await lease.kernel.store.entries<LogBodies["prompt"]>({ stream, limit: 1 }) : [];
  // Retention may have deleted the log that `skipped` speaks of, and another may have begun.
  if (!skipped || !first || first.sequence > skipped.lastSequence) return { history: await readHistory(lease, stream) };
  return {
    history: await readHistory(lease, stream, skipped.lastSequence),
    skipped: { ...skipped, prefix: first.body.prefix },
  };
}

/** One pass over a run that is an agent's turn. */
export async function passOverAgent(
  lease: Lease,
  agent: Agent,
  principal: Principal,
  emptyLog: boolean,
): Promise<Verdict> {
  const { log: stream, request } = lease.body;
  const read = emptyLog ? { history: [] } : await readUnskipped(lease);
  const loop = new AgentLoop(lease, { agent, principal, stream, request, ...read });
  const { skippable } = loop;
  if (skippable?.lastSequence !== lease.body.skipped?.lastSequence) lease.change({ skipped: skippable });
  const obey = (): void => {
    if (lease.halt === "cancelled") loop.stop(lease.cancellation());
    else if (lease.halt === "interrupted") loop.interrupt();
  };
  lease.onChange = obey;
  obey();
  const verdict = await loop.run();
  lease.seen = loop.seen;
  return verdict;
}
