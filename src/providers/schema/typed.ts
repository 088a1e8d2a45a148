import { isRecord, type JsonSchema } from "../../core/model/json.ts";
import { resolvePointer } from "../../core/tools/schema-walk.ts";
import { looseForm } from "./loose.ts";
import { alternatives, perSchema, propertiesOf, referenced, requiredOf } from "./references.ts";

const anyValue = [
  ...["string", "number", "boolean", "object"].map((type) => ({ type })),
  { type: "array", items: {} },
  { type: "null" },
];
const typeByKeyword = {
  properties: "object",
  additionalProperties: "object",
  items: "array",
  prefixItems: "array",
  pattern: "string",
  minLength: "string",
  maxLength: "string",
  minimum: "number",
  maximum: "number",
};

function typeOf(value: unknown): string {
  if (value === null) return "null";
  return Array.isArray(value) ? "array" : typeof value;
}

/** Gives a schema with no `type` the one that its other keywords imply, or else every type. */
function withType(root: JsonSchema, schema: JsonSchema): JsonSchema {
  if (schema.type !== undefined || schema.anyOf !== undefined) return schema;
  const { enum: listed, const: only, ...rest } = schema;
  const values: unknown[] = only !== undefined ? [only] : Array.isArray(listed) ? listed : [];
  const branches = [...new Set(values.map(typeOf))].map((type) => ({
    type,
    ...(type === "array" && { items: {} }),
    ...(type !== "null" && { enum: values.filter((value) => typeOf(value) === type) }),
  }));
  if (branches.length > 0) return branches.length === 1 ? { ...rest, ...branches[0] } : { ...rest, anyOf: branches };
  const type =
    Object.entries(typeByKeyword).find(([keyword]) => keyword in schema)?.[1] ??
    alternatives(root, { anyOf: schema.allOf ?? [] }).find((part) => part.type)?.type;
  if (type === undefined) return { ...schema, anyOf: anyValue };
  return { ...(type === "array" && { items: {} }), ...schema, type };
}

/** The target of a reference, with the keywords that stood beside the reference. */
function merged(target: JsonSchema, beside: JsonSchema): JsonSchema {
  const { $defs, definitions, ...own } = target;
  const both = { ...own, ...beside };
  if (both.properties) both.properties = { ...propertiesOf(target), ...propertiesOf(beside) };
  if (both.required) both.required = [...new Set([...requiredOf(target), ...requiredOf(beside)])];
  return both;
}

class Conversion {
  readonly #root: JsonSchema;
  /** Each reference, and the name under `$defs` that stands for its target. */
  readonly #names = new Map<string, string>();

  constructor(root: JsonSchema) {
    this.#root = root;
  }

  result(): JsonSchema {
    const schema = this.#node(this.#root, true);
    const $defs: [string, JsonSchema][] = [];
    // Converting one target may add others, which this loop then reaches.
    for (const [reference, name] of this.#names) {
      $defs.push([name, this.#node(resolvePointer(this.#root, reference), true)]);
    }
    return $defs.length > 0 ? { ...schema, $defs: Object.fromEntries($defs) } : schema;
  }

  /** `mayInline` is false inside a target that was inlined, so that a recursive schema stays finite. */
  #node(node: unknown, mayInline: boolean): JsonSchema {
    const { $defs, definitions, $ref, ...schema } = isRecord(node) ? node : ({} as JsonSchema);
    if (typeof $ref === "string" && resolvePointer(this.#root, $ref) !== undefined) {
      const { description, title, ...beside } = schema;
      const target = referenced(this.#root, $ref);
      if (mayInline && target && Object.keys(beside).length > 0) return this.#node(merged(target, schema), false);
      return { $ref: this.#moved($ref), ...(description !== undefined && { description }) };
    }
    const convert = (child: unknown): JsonSchema => this.#node(child, mayInline);
    if (Array.isArray(schema.oneOf) && !schema.anyOf) {
      schema.anyOf = schema.oneOf;
      delete schema.oneOf;
    }
    if (Array.isArray(schema.anyOf)) {
      const type = schema.type ?? (schema.properties ? "object" : undefined);
      const branches = schema.anyOf.map((branch) => (type && !branch?.$ref ? { type, ...branch } : branch));
      schema.anyOf = branches;
      delete schema.type;
    }
    for (const keyword of ["anyOf", "oneOf", "allOf", "prefixItems"]) {
      const list = schema[keyword];
      if (Array.isArray(list)) schema[keyword] = list.filter((child) => child !== false).map(convert);
    }
    for (const keyword of ["items", "additionalProperties"]) {
      const child = schema[keyword];
      if (isRecord(child) && Object.keys(child).length > 0) schema[keyword] = convert(child);
      else if (keyword === "items" && child !== undefined) schema.items = {};
    }
    for (const keyword of ["properties", "patternProperties"]) {
      const map = schema[keyword];
      if (!isRecord(map)) continue;
      const allowed = Object.entries(map).filter(([, child]) => child !== false);
      schema[keyword] = Object.fromEntries(allowed.map(([name, child]) => [name, convert(child)]));
    }
    // These only narrow what is accepted, and may hold untyped schemas and references. Validation still applies them.
    for (const keyword of ["not", "if", "then", "else", "contains", "propertyNames", "dependentSchemas"]) {
      delete schema[keyword];
    }
    return withType(this.#root, schema);
  }

  #moved(reference: string): string {
    if (reference === "#") return reference;
    let name = this.#names.get(reference);
    if (name === undefined) {
      name = reference.slice(reference.lastIndexOf("/") + 1).replace(/[^\w.-]/g, "_");
      const taken = new Set(this.#names.values());
      while (name === "" || taken.has(name)) name += "_";
      this.#names.set(reference, name);
    }
    return `#/$defs/${name}`;
  }
}

/**
 * The loose form as Kimi takes it, which refuses the whole request otherwise: no `true` or `false` for a schema, a type
 * for every value, nothing but a description beside `$ref`, and every target under the root's `$defs`.
 */
export const typedForm: (schema: JsonSchema) => JsonSchema = perSchema((schema) =>
  new Conversion(looseForm(schema)).result(),
);
