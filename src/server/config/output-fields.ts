import type { JsonSchema } from "../../core/model/json.ts";

function schemaOf(paths: readonly string[][]): JsonSchema {
  if (paths.some((path) => path.length === 0)) return {};
  const below = (name: string): JsonSchema =>
    schemaOf(paths.filter(([first]) => first === name).map(([, ...rest]) => rest));
  const names = new Set(paths.map(([first]) => first as string));
  const properties = Object.fromEntries([...names].map((name) => [name, below(name)]));
  return { type: ["object", "array", "null"], properties, items: { type: ["object", "null"], properties } };
}

/** The output schema that keeps only these dotted paths. Lists are stepped through, and plain text is withheld. */
export function outputSchemaFor(fields: readonly string[]): JsonSchema {
  return schemaOf(fields.map((field) => field.replaceAll("[]", "").split(".").filter(Boolean)));
}
