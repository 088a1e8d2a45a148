import type { TurnOptions } from "../../core/model/api.ts";
import type { Outcome } from "../../core/model/outcome.ts";
import type { Principal } from "../../core/model/principal.ts";
import type { Tool } from "../../core/model/tool.ts";
import { kernelOf } from "../../runtime/internals.ts";
import type { RuntimeOptions } from "../../runtime/options.ts";
import { startRuntime } from "./test-bed.ts";

export interface TestToolOptions
  extends Pick<TurnOptions, "prompt" | "untrusted" | "context">,
    Pick<RuntimeOptions, "policy" | "credentials" | "masks" | "known" | "limits"> {
  /** Who calls. Default: "tester", with the tool's own roles. */
  as?: string | Principal;
  /** Approve a hold, and give what then happens. Default: give the hold. */
  approve?: boolean;
}

const approvedWaitMs = 30_000;

/** Takes one call through the real pipeline, on a ledger of its own in memory. The tool's functions really run. */
export async function testTool(tool: Tool, args: unknown = {}, options: TestToolOptions = {}): Promise<Outcome> {
  const { as = "tester", approve, prompt, untrusted, context = tool.contexts, ...rules } = options;
  const principal = typeof as === "string" ? { id: as, roles: tool.roles } : as;
  const runtime = await startRuntime(
    { ...rules, tools: [tool], principal: (id) => (id === principal.id ? principal : undefined) },
    {},
  );
  try {
    const turn = runtime.as(principal.id).turn({ conversation: "test", prompt, untrusted, context });
    const outcome = await turn.call({ name: tool.name, arguments: args });
    if (outcome.status !== "held" || !approve) return outcome;
    await runtime.operator("test").approve(outcome.approval.id, { digest: outcome.approval.digest });
    const kernel = kernelOf(runtime);
    const { callId } = outcome;
    // An accepted call stays pending, and nothing here will complete it.
    const hasAnswered = async (): Promise<boolean> => {
      const call = await runtime.as(principal.id).inspect(callId);
      return call?.accepted !== undefined || (call?.state !== "ready" && call?.state !== "running");
    };
    await kernel.changes.until(hasAnswered, Boolean, { timeoutMs: approvedWaitMs + (tool.timeoutMs ?? 0) });
    return (await kernel.outcome(callId)) ?? outcome;
  } finally {
    await runtime.close();
  }
}
