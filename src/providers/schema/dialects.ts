import type { JsonSchema } from "../../core/model/json.ts";
import { perSchema } from "./references.ts";
import {
  type Dialect,
  excess,
  type ObjectSchema,
  type SchemaSize,
  type StrictForm,
  strictForm,
  totalSize,
} from "./strict.ts";

const commonFormats = ["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"];
const openaiBounds = [
  "minimum",
  "maximum",
  "exclusiveMinimum",
  "exclusiveMaximum",
  "multipleOf",
  "minItems",
  "maxItems",
];

/** Look-around, back-references, word boundaries and Unicode classes are beyond the providers' grammars. */
function isPlainPattern(pattern: unknown): boolean {
  return !/\(\?[=!<]|\\[1-9bBkpP]/.test(String(pattern));
}

const openai: Dialect = {
  requiresAll: true,
  allowsRecursion: true,
  allowsTextBesideReference: false,
  enforces(keyword, value) {
    if (keyword === "format") return commonFormats.includes(String(value));
    return keyword === "pattern" ? isPlainPattern(value) : openaiBounds.includes(keyword);
  },
  limits: { properties: 5000, levels: 10, enumValues: 1000, characters: 120_000 },
};

const anthropic: Dialect = {
  requiresAll: false,
  allowsRecursion: false,
  allowsTextBesideReference: true,
  enforces(keyword, value) {
    if (keyword === "format") return value === "uri" || commonFormats.includes(String(value));
    if (keyword === "pattern") return isPlainPattern(value) && !/\{\d*,?\d{3}/.test(String(value));
    return keyword === "minItems" && (value === 0 || value === 1);
  },
  limits: { optional: 24, unions: 16 },
};

const anthropicStrictTools = 20;

export const openaiStrict: (schema: JsonSchema) => StrictForm = perSchema((schema) => strictForm(schema, openai));
export const anthropicStrict: (schema: JsonSchema) => StrictForm = perSchema((schema) => strictForm(schema, anthropic));

/**
 * Anthropic's limits hold for a whole request. Each schema given to the returned function gets its strict form if that
 * still fits. First come, first served, so a tool added later never changes an earlier one.
 */
export function anthropicAllowance(): (schema: JsonSchema) => ObjectSchema | undefined {
  let spent: SchemaSize = totalSize([]);
  let count = 0;
  return (schema) => {
    if (count === anthropicStrictTools) return undefined;
    const form = anthropicStrict(schema);
    if (!form.schema) return undefined;
    const total = { ...spent, optional: spent.optional + form.size.optional, unions: spent.unions + form.size.unions };
    if (excess(total, anthropic)) return undefined;
    spent = total;
    count += 1;
    return form.schema;
  };
}

/** Why a schema is sent to a provider without `strict`, such as `"tags[]" is an open object`, or `undefined`. */
export function whyNotStrict(schema: JsonSchema, provider: "openai" | "anthropic"): string | undefined {
  const form = provider === "openai" ? openaiStrict(schema) : anthropicStrict(schema);
  return form.schema ? undefined : form.obstacle;
}
