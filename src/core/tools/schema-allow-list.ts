import { isRecord, type Json, type JsonObject, type JsonSchema } from "../model/json.ts";
import { nativePattern } from "./schema-survey.ts";
import { childOf, expand, fitsBranch, listOf, propertiesOf, typesOf } from "./schema-walk.ts";

/**
 * A copy with only the fields that the schema declares, at every depth. An object keeps other fields only where its
 * schema allows extras outright, or is free-form: it has no `properties` at all.
 */
export function keepDeclared(value: Json, root: JsonSchema, schemas: readonly unknown[] = [root]): Json {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) {
    const parts = expand(schemas, root);
    return value.map((item, index) =>
      keepDeclared(
        item,
        root,
        parts.map((part) => childOf(part, index)),
      ),
    );
  }
  const parts = expand(schemas, root, (branch) => fitsBranch(value, branch, root));
  if (isFreeForm(parts, root)) return value;
  const kept: JsonObject = {};
  for (const [name, field] of Object.entries(value)) {
    const children = parts.flatMap((part) => schemasForField(part, name));
    if (children.length > 0) kept[name] = keepDeclared(field, root, children);
  }
  return kept;
}

function isFreeForm(parts: readonly JsonSchema[], root: JsonSchema): boolean {
  const silent = (part: JsonSchema): boolean =>
    !part.properties &&
    !part.patternProperties &&
    part.additionalProperties === undefined &&
    // A reference that cannot be followed here may well declare fields.
    (part.$ref === undefined || String(part.$ref).startsWith("#/")) &&
    part.$dynamicRef === undefined;
  if (!parts.every(silent)) return false;
  const types = typesOf(parts);
  return types.length > 0 ? types.includes("object") : expand(parts, root).every(silent);
}

function schemasForField(part: JsonSchema, name: string): unknown[] {
  if (Object.hasOwn(propertiesOf(part), name)) return [propertiesOf(part)[name]].filter((schema) => schema !== false);
  const byPattern = Object.entries(isRecord(part.patternProperties) ? part.patternProperties : {})
    .filter(([pattern]) => nativePattern(pattern).test(name))
    .map(([, schema]) => schema);
  if (byPattern.length > 0) return byPattern.filter((schema) => schema !== false);
  const extras = part.additionalProperties ?? part.unevaluatedProperties;
  return extras ? [extras] : listOf(part.required).includes(name) ? [true] : [];
}
