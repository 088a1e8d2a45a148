import { type FunctionTool, RunContext } from "@openai/agents";
import type { Tool } from "../../core/model/tool.ts";
import type { Wire } from "../../providers/reading.ts";
import { unwrappable, type WrapRules, wrapForeignTool } from "../wrapping.ts";

/** What `tool()` returns in place of any error, unless it was given an `errorFunction`. */
const swallowedError = "An error occurred while running the tool. Please try again.";

/**
 * Makes a runtime's tool of one written for OpenAI Agents. Its `toolCall.callId` is the call's idempotency key.
 * Give the tool `errorFunction: null` or none, since what an `errorFunction` returns cannot be told from a result.
 */
export function wrapTool<Input = Wire, Target = undefined>(
  // biome-ignore lint/suspicious/noExplicitAny: a tool of any context, parameters and result
  tool: FunctionTool<any, any, any>,
  rules: WrapRules<Input, Target>,
): Tool {
  const { name, description, parameters } = tool;
  if (typeof tool.invoke !== "function") throw unwrappable(name, "it is not a function tool.");
  if (tool.inputGuardrails?.length || tool.outputGuardrails?.length) {
    throw unwrappable(name, "its guardrails would not run. Move them to `validate`, `check` and `output`.");
  }
  if (tool.errorFunction || tool.timeoutErrorFunction) {
    throw unwrappable(name, "it turns errors into results, so a failure would be recorded as a success.");
  }
  // Only a write must state its approval. For the others the tool's own `needsApproval` stands, and cannot be seen.
  const approval = async ({ input }: { input: Input }): Promise<"self" | "never"> =>
    (await tool.needsApproval(new RunContext(), input as never)) ? "self" : "never";

  return wrapForeignTool<Input, Target>(
    {
      name,
      description,
      input: () => parameters,
      async run({ input, idempotencyKey, signal }, context) {
        const text = JSON.stringify(input);
        const toolCall = { type: "function_call" as const, callId: idempotencyKey, name, arguments: text };
        const result = await tool.invoke(new RunContext(context), text, { toolCall, signal });
        if (result === swallowedError)
          throw new Error("The tool threw. Give it `errorFunction: null` to see the cause.");
        if (result === `Tool '${name}' timed out after ${tool.timeoutMs}ms.`) throw new Error(result);
        return result;
      },
    },
    rules.effect === "write" ? rules : { approval, ...rules },
  );
}
