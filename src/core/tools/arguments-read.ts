import type { Codec } from "../model/codec.ts";
import type { JsonObject } from "../model/json.ts";
import type { Limits } from "../model/limits.ts";
import type { Mend } from "../model/mend.ts";
import type { Tool } from "../model/tool.ts";
import { readJsonArguments } from "./arguments.ts";
import { mendArguments } from "./arguments-mend.ts";
import type { CompiledSchema } from "./schema.ts";

export interface ArgumentsReading {
  tool: Pick<Tool, "effect" | "longNumbers">;
  schema: CompiledSchema;
  limits: Limits;
  /** The codec through which the model proposed, if it did. */
  codec?: Pick<Codec, "restoreArguments" | "sendsOptionalAsNull">;
}

const mostRecordedMends = 50;
/** A validator names ten issues at a time, so this finds up to forty invalid blanks. */
const mostValidations = 4;

/** A proposal's arguments as every check will see them, and the slips that were mended. Rejects with a refusal. */
export async function readAndMend(
  raw: unknown,
  { tool, schema, limits, codec }: ArgumentsReading,
): Promise<{ arguments: JsonObject; mended?: Mend[] }> {
  const parsed = readJsonArguments(raw, schema.json, limits);
  const given = codec ? codec.restoreArguments(parsed, schema.json) : parsed;
  const invalidBlanks = new Set<string>();
  const rules = {
    isChange: tool.effect !== "read",
    longNumbers: tool.longNumbers,
    optionalAsNull: codec?.sendsOptionalAsNull?.(schema.json),
    invalidBlanks,
  };
  let result = mendArguments(given, schema.json, rules);
  // Only the validator knows whether a blank breaks a format, a pattern or a schema library's own rule.
  for (let round = 0; round < mostValidations && result.blanks.length > 0; round++) {
    const validation = await schema.validate(structuredClone(result.arguments));
    const refused = "issues" in validation ? validation.issues.filter(({ path }) => result.blanks.includes(path)) : [];
    if (refused.length === 0) break;
    for (const { path } of refused) invalidBlanks.add(path);
    result = mendArguments(given, schema.json, rules);
  }
  if (result.mends.length === 0) return { arguments: result.arguments };
  // Those that change the meaning come first, so that the limit never hides them behind changes of type.
  const mended = [...result.mends.filter(changesMeaning), ...result.mends.filter((mend) => !changesMeaning(mend))];
  return { arguments: result.arguments, mended: mended.slice(0, mostRecordedMends) };
}

function changesMeaning({ kind }: Mend): boolean {
  return kind === "omitted" || kind === "rounded";
}
