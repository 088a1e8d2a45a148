import { isRecord, type JsonSchema } from "../../core/model/json.ts";
import { resolvePointer } from "../../core/tools/schema-walk.ts";

/** What a local `$ref` points at. Anchors and other documents give `undefined`. */
export function referenced(root: JsonSchema, reference: unknown): JsonSchema | undefined {
  const node = typeof reference === "string" ? resolvePointer(root, reference) : undefined;
  return isRecord(node) ? node : undefined;
}

/** The plain schemas that a node stands for, once references and unions are opened. */
export function alternatives(root: JsonSchema, node: unknown, seen = new Set<unknown>()): JsonSchema[] {
  if (!isRecord(node) || seen.has(node)) return [];
  seen.add(node);
  if (node.$ref !== undefined) return alternatives(root, referenced(root, node.$ref), seen);
  const branches = node.anyOf ?? node.oneOf ?? node.allOf;
  if (!Array.isArray(branches) || node.properties !== undefined) return [node];
  return branches.flatMap((branch) => alternatives(root, branch, seen));
}

export function acceptsNull(root: JsonSchema, node: unknown): boolean {
  return alternatives(root, node).some((option) => {
    if ("const" in option) return option.const === null;
    if (Array.isArray(option.enum) && !option.enum.includes(null)) return false;
    return option.type === undefined || option.nullable === true || [option.type].flat().includes("null");
  });
}

export function propertiesOf(node: JsonSchema): Record<string, unknown> {
  return isRecord(node.properties) ? node.properties : {};
}

export function requiredOf(node: JsonSchema): string[] {
  return Array.isArray(node.required) ? node.required : [];
}

/** Works a value out once for each schema object. */
export function perSchema<Value>(compute: (schema: JsonSchema) => Value): (schema: JsonSchema) => Value {
  const known = new WeakMap<JsonSchema, Value>();
  return (schema) => {
    if (!known.has(schema)) known.set(schema, compute(schema));
    return known.get(schema) as Value;
  };
}
