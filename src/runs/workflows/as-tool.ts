import { handOff, type Kernel } from "../../core/kernel.ts";
import type { Call } from "../../core/model/call.ts";
import { DefinitionError, isRefusal, refuse } from "../../core/model/errors.ts";
import type { Principal } from "../../core/model/principal.ts";
import type { RecordWrite } from "../../core/model/store.ts";
import type { Tool } from "../../core/model/tool.ts";
import { defineTool } from "../../core/tools/define.ts";
import type { Definitions } from "../definitions.ts";
import { noUsage, type RunRecord, readRun, runKind } from "../record.ts";
import type { Workflow } from "./definition.ts";

/** Workflows that call workflows. */
const deepest = 8;

/** Registers a tool for each workflow that asks to be one. */
export function offerAsTools(kernel: Kernel, definitions: Definitions): void {
  for (const { kind, source } of definitions.values()) {
    if (kind !== "workflow" || !source.tool) continue;
    if (kernel.tools.get(source.name))
      throw new DefinitionError(`A tool and a workflow are both called "${source.name}".`);
    kernel.tools.set(toolFor(kernel, source));
  }
  // The run is stored in the transaction that hands the call to it, so neither exists without the other.
  kernel.beforeCommit((call, before) => (isHandOff(call, before) ? [newRun(kernel, call)] : []));
  kernel.afterCommit((call, before) => {
    if (isHandOff(call, before)) kernel.poke();
  });
}

export interface Requester {
  principal: Principal;
  client?: string;
}

/** Starting a workflow directly must be no way round the rules of its tool. */
export async function checkToolRules(
  { name, tool }: Workflow,
  { principal, client }: Requester,
  input: unknown,
): Promise<void> {
  if (!tool) return;
  if (tool.approval !== "never" || tool.key || tool.rateLimit) {
    throw refuse("FORBIDDEN", `"${name}" has an approval, a key or a rate limit, so it can only be called as a tool.`);
  }
  const context = { input: input as never, principal, client, target: undefined };
  const invalid = await tool.validate?.(context);
  if (isRefusal(invalid)) throw invalid;
  const allowed = await tool.authorize(context);
  if (allowed !== true)
    throw isRefusal(allowed) ? allowed : refuse("FORBIDDEN", `You may not run "${name}" with this input.`);
}

function runIdOf(callId: string): string {
  return callId.replace(/^call_/, "run_");
}

function isHandOff(call: Call, before: Call | undefined): boolean {
  return call.handedTo !== undefined && before?.handedTo === undefined;
}

function toolFor(kernel: Kernel, { name, description = "", input, roles, version, tool }: Workflow): Tool {
  return defineTool({
    ...(tool as Required<Workflow>["tool"]),
    name,
    description,
    effect: "write",
    input: input ?? { type: "object", properties: {} },
    roles,
    version,
    async execute({ callId }) {
      if (await readRun(kernel, runIdOf(callId))) return refuse("CONFLICT", "This call's workflow has already run.");
      if ((await depthOf(kernel, callId)) >= deepest) {
        return refuse("INVALID_ARGUMENT", `Workflows may call workflows at most ${deepest} deep.`);
      }
      return handOff(runIdOf(callId));
    },
    reconcile: async ({ callId }) => ({ status: (await readRun(kernel, runIdOf(callId))) ? "unsure" : "absent" }),
  });
}

async function depthOf(kernel: Kernel, callId: string): Promise<number> {
  const [call] = await kernel.store.calls([callId]);
  const parent = call?.runId === undefined ? undefined : await readRun(kernel, call.runId);
  return parent?.body.callId === undefined ? 0 : 1 + (await depthOf(kernel, parent.body.callId));
}

function newRun(kernel: Kernel, call: Call): RecordWrite {
  const id = runIdOf(call.id);
  const now = kernel.clock.now();
  const record: RunRecord = {
    kind: runKind,
    id,
    version: 1,
    owner: call.owner,
    tenant: call.tenant,
    state: "running",
    dueAt: now,
    body: {
      kind: "workflow",
      name: call.tool,
      identity: { id: call.principal, delegate: call.delegate, client: call.client },
      // The caller's conversation, so that provenance knows what the model had read.
      conversation: call.conversation,
      context: call.contexts,
      createdAt: now,
      request: { input: call.input ?? call.arguments },
      log: id,
      usage: noUsage,
      waitingFor: [],
      callId: call.id,
    },
  };
  return { type: "record", record };
}
