import type { Principal } from "../../core/model/principal.ts";
import type { Lease, Verdict } from "../lease.ts";
import type { Agent } from "./definition.ts";
import { readHistory } from "./entries.ts";
import { AgentLoop } from "./loop.ts";

/** One pass over a run that is an agent's turn. */
export async function passOverAgent(
  lease: Lease,
  agent: Agent,
  principal: Principal,
  emptyLog: boolean,
): Promise<Verdict> {
  const { log: stream, request } = lease.body;
  const history = emptyLog ? [] : await readHistory(lease, stream);
  const loop = new AgentLoop(lease, { agent, principal, stream, history, request });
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
