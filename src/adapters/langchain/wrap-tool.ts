import { ToolMessage } from "@langchain/core/messages";
import type { StructuredToolInterface } from "@langchain/core/tools";
import { toJsonSchema } from "@langchain/core/utils/json_schema";
import { answeredError } from "../../core/model/errors.ts";
import type { Tool } from "../../core/model/tool.ts";
import type { Wire } from "../../providers/reading.ts";
import { givesJsonSchema, unwrappable, type WrapRules, wrapForeignTool } from "../wrapping.ts";

/**
 * Makes a runtime's tool of one written for LangChain. Its `runtime.toolCallId` is the call's idempotency key.
 * The tool parses its own arguments, so the rules see them before any default or transform.
 */
export function wrapTool<Input = Wire, Target = undefined>(
  tool: StructuredToolInterface,
  rules: WrapRules<Input, Target>,
): Tool {
  const { name, description, schema }: Wire = tool;
  if (typeof tool.invoke !== "function") throw unwrappable(name, "it has no `invoke`.");
  const standard: Wire | undefined = schema?.["~standard"];

  return wrapForeignTool<Input, Target>(
    {
      name,
      description,
      input: () =>
        givesJsonSchema(schema) ? standard?.jsonSchema.input({ target: "draft-2020-12" }) : toJsonSchema(schema),
      async complaint(input) {
        const issues: Wire[] | undefined = (await standard?.validate(input))?.issues;
        return issues?.map(({ path = [], message }) => [...path, message].join(": ")).join("; ");
      },
      async run({ input, idempotencyKey, signal }, context) {
        // Given a `toolCall`, the tool would turn its result into text, and `output` could not select from it.
        const result = await tool.invoke(input as never, { signal, context, toolCallId: idempotencyKey } as never);
        if (!ToolMessage.isInstance(result)) return result;
        return result.status === "error" ? answeredError(result.text) : result.content;
      },
    },
    rules,
  );
}
