import { isRecord, type JsonSchema } from "../../core/model/json.ts";
import { listOf } from "../../core/tools/schema-walk.ts";
import { readText } from "../../sources/text-file.ts";
import type { LintedTool } from "./rule.ts";

const mostBytes = 32 * 1024 * 1024;
/** Fields of `defineTool` that JSON can hold, and that a file may add to a provider's form. */
const ownFields: Record<string, (value: unknown) => boolean> = {
  approval: (value) => typeof value === "string" || isRecord(value),
  trusted: (value) => typeof value === "boolean" || Array.isArray(value),
  irreversible: (value) => typeof value === "boolean",
  sinks: Array.isArray,
  roles: Array.isArray,
  contexts: Array.isArray,
  requires: Array.isArray,
  lint: isRecord,
};

/** The values of a JSON file, or of a `.jsonl` file's lines as one array. */
export async function readJsonFile(file: string): Promise<unknown> {
  const text = await readText(file, mostBytes);
  const parse = (json: string, where: string): unknown => {
    try {
      return JSON.parse(json);
    } catch (error) {
      throw new Error(`${where} is not valid JSON: ${(error as Error).message}`);
    }
  };
  if (!/\.(?:jsonl|ndjson)$/i.test(file)) return parse(text, file);
  return text.split("\n").flatMap((line, index) => (line.trim() === "" ? [] : [parse(line, `${file}:${index + 1}`)]));
}

/**
 * The tools in OpenAI's, Anthropic's or MCP's form: one, a list, a request that has `tools`, or a `tools/list` reply.
 * A provider's own tools, such as web search, have no schema and are left out.
 */
export function describedTools(json: unknown, file: string): LintedTool[] {
  const holder = isRecord(json) && isRecord(json.result) ? json.result : json;
  const entries = isRecord(holder) ? listOf(holder.tools ?? holder.functions ?? [holder]) : listOf(holder);
  const tools = entries.flatMap((entry, index) => describedTool(entry, `${file}: entry ${index + 1}`) ?? []);
  if (tools.length === 0) throw new Error(`${file} has no tools in OpenAI, Anthropic or MCP form.`);
  return tools;
}

function describedTool(entry: unknown, where: string): LintedTool | undefined {
  if (!isRecord(entry)) throw new Error(`${where} is not an object.`);
  const inner = [entry.function, entry.tool].find(isRecord);
  const fields = { ...entry, ...inner };
  const schema = fields.parameters ?? fields.input_schema ?? fields.inputSchema;
  if (schema === undefined && typeof fields.type === "string" && fields.type !== "function") return undefined;
  const { name, description, annotations, outputSchema } = fields;
  if (typeof name !== "string" || name === "") throw new Error(`${where} has no "name", so it is not a tool.`);
  if (schema !== undefined && !isRecord(schema))
    throw new Error(`${where} ("${name}") has a schema that is not an object.`);
  const own = Object.entries(fields).filter(([field]) => Object.hasOwn(ownFields, field));
  const wrong = own.find(([field, value]) => !ownFields[field]?.(value));
  if (wrong) throw new Error(`${where} ("${name}") has a "${wrong[0]}" that is not as defineTool() takes it.`);
  const readOnly = isRecord(annotations) ? annotations.readOnlyHint : undefined;
  const hinted = typeof readOnly === "boolean" ? (readOnly ? "read" : "write") : undefined;
  return {
    ...Object.fromEntries(own),
    name,
    description: typeof description === "string" ? description : "",
    effect: (["read", "draft", "write"] as const).find((effect) => effect === fields.effect) ?? hinted,
    inputSchema: (schema as JsonSchema | undefined) ?? { type: "object", additionalProperties: false },
    outputSchema: isRecord(outputSchema) ? outputSchema : undefined,
    describedOnly: true,
  };
}
