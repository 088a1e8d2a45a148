import type { ModelRequest } from "../../core/model/codec.ts";
import type { JsonSchema } from "../../core/model/json.ts";
import type { ToolSpec } from "../../core/model/tool.ts";
import { argumentsObject, historyName } from "../reading.ts";
import { openaiStrict } from "../schema/dialects.ts";
import { looseForm } from "../schema/loose.ts";
import { withoutStrictNulls } from "../schema/restore.ts";

export interface FunctionDefinition {
  name: string;
  description: string;
  parameters: JsonSchema;
  strict: boolean;
}

/** What is sent of a schema that cannot be strict. */
type LooseForm = (schema: JsonSchema) => JsonSchema;

export function functionDefinition(
  { name, description, inputSchema }: ToolSpec,
  strict: boolean,
  loose: LooseForm = looseForm,
): FunctionDefinition {
  const strictSchema = strict ? openaiStrict(inputSchema).schema : undefined;
  return { name, description, parameters: strictSchema ?? loose(inputSchema), strict: strictSchema !== undefined };
}

/** The `json_schema` format for an answer, which OpenAI takes only when the answer is an object. */
export function answerFormat(
  output: ModelRequest<unknown>["output"],
  strict: boolean,
  loose?: LooseForm,
): { name: string; schema: JsonSchema; strict: boolean } | undefined {
  if (output?.schema.type !== "object") return undefined;
  const definition = functionDefinition(
    { name: output.name, description: "", inputSchema: output.schema },
    strict,
    loose,
  );
  return { name: historyName(output.name), schema: definition.parameters, strict: definition.strict };
}

export function restoreAnswer(text: string, schema: JsonSchema): string {
  const answer = argumentsObject(text);
  const restored = answer && withoutStrictNulls(answer, schema);
  return restored === answer ? text : JSON.stringify(restored);
}
