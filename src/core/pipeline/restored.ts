import type { Step } from "../ledger/ledger.ts";
import { type Call, isChange } from "../model/call.ts";
import type { RegisteredTool } from "../tools/registry.ts";
import { askTarget } from "./ask-target.ts";
import { successStep } from "./results.ts";
import type { PipelineServices } from "./services.ts";

export function isOlderThanProcess({ local }: PipelineServices, call: Call): boolean {
  // An undo's id is fixed when it is asked for, so it can have run although the backup has no call for it yet.
  const knownBy = call.version > 0 ? call.id : call.undoes;
  return knownBy !== undefined && knownBy <= (local.newestAtStart ?? "");
}

/**
 * The store may be a restored backup, in which a call still waits that has since run. So a call from before this
 * process started is put to `reconcile` ahead of its checks, which could otherwise report it as refused.
 */
export async function restoredStep(
  services: PipelineServices,
  call: Call,
  tool: RegisteredTool,
): Promise<Step | undefined> {
  const isFromBefore = isOlderThanProcess(services, call);
  if (!isFromBefore || !isChange(call) || !tool.definition.reconcile) return undefined;
  const answer = await askTarget(services, call, tool);
  if (answer.status !== "applied") return undefined;
  if (call.doubt)
    return successStep(services, call, answer.result, { event: "reconciled", details: { answer: "applied" } });
  const lastAnswer = "applied, though this store has no attempt that could have done it: it may be a restored backup";
  return {
    to: { state: "unknown", doubt: { since: services.clock.now(), asks: 1, lastAnswer } },
    event: "unknown",
    details: { answer: "applied", cause: lastAnswer },
    set: { attention: "unknown", dueAt: undefined, unreported: true },
  };
}
