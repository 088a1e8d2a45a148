import type { Kernel } from "../core/kernel.ts";
import { ownerOf, type Principal } from "../core/model/principal.ts";
import { say } from "../core/model/text/phrase.ts";
import { passOverAgent } from "./agents/pass.ts";
import { callsOf, withdraw } from "./calls.ts";
import { type Definitions, mayRun } from "./definitions.ts";
import type { Lease, Verdict } from "./lease.ts";
import { type Ending, isoTime, openAmong, type RunRecord, stopped } from "./record.ts";
import { passOverWorkflow } from "./workflows/pass.ts";
import { unwind } from "./workflows/unwind.ts";

const definitionWaitMs = 24 * 60 * 60 * 1000;

/** What the process that has just stored a run need not read back. */
export interface Known {
  principal: Principal;
  emptyLog: boolean;
}

/** Works on a run from wherever its log stands, until it must wait or has ended. */
export async function pass(lease: Lease, definitions: Definitions, known?: Known): Promise<Verdict> {
  const { kernel, body } = lease;
  if (body.ending) return body.kind === "workflow" ? unwind(lease, body.ending) : abandon(lease, body.ending);
  if (body.behind && body.request) {
    if (body.cancel) return lease.cancellation();
    const open = await openAmong(kernel, body.behind);
    if (open.length > 0) return { waitingFor: open.map(({ id }) => ({ type: "run", runId: id })) };
  }

  const definition = definitions.get(body.name);
  if (definition?.kind !== body.kind) return awaitDefinition(lease);
  if (body.missingSince !== undefined) lease.change({ missingSince: undefined });
  const principal = known?.principal ?? (await requesterOf(kernel, lease.record));
  if (!principal || !mayRun(definition, principal)) {
    const error = { code: "FORBIDDEN", ...say("may_not_run", { name: body.name }) } as const;
    return abandon(lease, { status: "failed", reason: "forbidden", error });
  }
  const emptyLog = known?.emptyLog ?? false;
  return definition.kind === "agent"
    ? passOverAgent(lease, definition.source, principal, emptyLog)
    : passOverWorkflow(lease, definition.source, principal, emptyLog);
}

async function requesterOf(kernel: Kernel, { owner, body }: RunRecord): Promise<Principal | undefined> {
  const principal = (await kernel.access.personOf(body.identity))?.principal;
  return principal && ownerOf(principal) === owner ? principal : undefined;
}

/** Ends a run without its code. */
async function abandon(lease: Lease, ending: Ending): Promise<Verdict> {
  const { kernel, record } = lease;
  if (record.body.kind === "workflow") return unwind(lease, ending);
  await withdraw(kernel, record, await callsOf(kernel, record), ending.error?.message);
  return ending;
}

/** During a deploy, another process may have what this one lacks. */
async function awaitDefinition(lease: Lease): Promise<Verdict> {
  const { kind, name, cancel, missingSince } = lease.body;
  if (cancel) return abandon(lease, lease.cancellation());
  const now = lease.kernel.clock.now();
  const since = missingSince ?? now;
  if (now - since >= definitionWaitMs) {
    return abandon(lease, stopped("code_changed", say("definition_missing", { kind, name })));
  }
  lease.change({ missingSince: since });
  const retryMs = Math.min(300_000, Math.max(1000, (now - since) / 10));
  return { waitingFor: [{ type: "definition", since: isoTime(since) }], wakeAt: now + retryMs };
}
