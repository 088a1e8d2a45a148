import type { Tool as SdkTool } from "ai";
import { isRecord } from "../../core/model/json.ts";
import type { Schema, Tool } from "../../core/model/tool.ts";
import type { Wire } from "../../providers/reading.ts";
import { givesJsonSchema, unwrappable, type WrapRules, wrapForeignTool } from "../wrapping.ts";

/** Makes a runtime's tool of one written for the AI SDK. Its `toolCallId` is the call's idempotency key. */
export function wrapTool<Input, Target = undefined>(
  tool: SdkTool<Input>,
  rules: WrapRules<NoInfer<Input>, Target> & { name: string },
): Tool {
  const { description, inputSchema, execute, needsApproval }: Wire = tool;
  const { name } = rules;
  if (typeof execute !== "function") throw unwrappable(name, "it has no `execute`.");
  if (needsApproval && rules.approval === undefined) {
    throw unwrappable(name, "it has `needsApproval`, so the rules must give `approval`.");
  }
  const schema: Wire = typeof inputSchema === "function" && !("~standard" in inputSchema) ? inputSchema() : inputSchema;
  // What `jsonSchema()` and `zodSchema()` return: JSON Schema, and perhaps a validator that also transforms.
  const isSdkSchema = isRecord(schema) && !("~standard" in schema);
  const parse = async (input: Input): Promise<Wire> =>
    (isSdkSchema && (await (schema as Wire).validate?.(input))) || { success: true, value: input };

  return wrapForeignTool<Input, Target>(
    {
      name,
      description: typeof description === "string" ? description : undefined,
      input(): Schema {
        if (givesJsonSchema(schema)) return schema;
        if (isSdkSchema && isRecord(schema.jsonSchema) && !schema.jsonSchema.then) return schema.jsonSchema;
        throw unwrappable(name, "its schema gives no JSON Schema. Give `input`, such as zodSchema(schema).jsonSchema.");
      },
      complaint: async (input) => (await parse(input)).error?.message,
      async run({ input, idempotencyKey, signal }, context) {
        const options = { toolCallId: idempotencyKey, messages: [], abortSignal: signal, context };
        const result = await execute.call(tool, (await parse(input)).value, options);
        if (!(Symbol.asyncIterator in Object(result))) return result;
        let last: unknown;
        for await (const value of result) last = value;
        return last;
      },
    },
    rules,
  );
}
