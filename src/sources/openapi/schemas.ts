import { isRecord, type JsonSchema } from "../../core/model/json.ts";
import { declaredNames, expand, listOf, propertiesOf } from "../../core/tools/schema-walk.ts";
import { isMarkedNullable, type Node, resolved } from "./document.ts";

const sameValueKeywords = new Set(["allOf", "anyOf", "oneOf"]);
const subschemaKeywords = new Set(
  "items prefixItems additionalProperties unevaluatedProperties propertyNames contains not if then else".split(" "),
);
const subschemaMapKeywords = new Set(["properties", "patternProperties", "dependentSchemas"]);
const droppedKeywords =
  /^(x-.*|xml|externalDocs|discriminator|example|nullable|readOnly|writeOnly|\$id|\$schema|\$defs)$/;
/** These can turn null down whatever `type` says. */
const nullRefusingKeywords = ["$ref", ...sameValueKeywords, "const", "not", "if"];
const annotationKeywords = new Set(["title", "description", "default", "examples", "deprecated"]);

function isNullable(document: Node, schema: Node): boolean {
  const marked = (members: unknown): Node[] =>
    listOf(members)
      .map((member) => resolved(document, member))
      .filter(isMarkedNullable);
  // Since nothing may stand beside a reference, authors write `allOf: [{ $ref }, { nullable: true }]`.
  const isMarkedByPart = marked(schema.allOf).some((part) => part.type === undefined);
  // Null would fit two branches, which `oneOf` forbids.
  return isMarkedNullable(schema) || isMarkedByPart || marked(schema.oneOf).length > 1;
}

/** The schema, widened to take null as well. */
function orNull(schema: Node): Node {
  if (nullRefusingKeywords.some((keyword) => keyword in schema)) {
    const entries = Object.entries(schema);
    const annotations = Object.fromEntries(entries.filter(([keyword]) => annotationKeywords.has(keyword)));
    const rules = Object.fromEntries(entries.filter(([keyword]) => !annotationKeywords.has(keyword)));
    return { ...annotations, anyOf: [rules, { type: "null" }] };
  }
  return {
    ...schema,
    ...(schema.type !== undefined && { type: [...new Set([schema.type, "null"].flat())] }),
    ...(Array.isArray(schema.enum) && { enum: [...new Set([...schema.enum, null])] }),
  };
}

/** A schema with all that it refers to or extends. */
export function partsOf(document: Node, schema: unknown): JsonSchema[] {
  return expand([schema], document, () => false);
}

/** Turns one operation's schemas into JSON Schema 2020-12, collecting what they refer to for `$defs`. */
export class SchemaConverter {
  readonly definitions: Record<string, unknown> = {};
  readonly #document: Node;
  readonly #names = new Map<string, string>();

  constructor(document: Node) {
    this.#document = document;
  }

  /** The outermost reference is written out, since models read a plain schema best. */
  convert(schema: unknown, readOnly: readonly string[] = []): JsonSchema {
    return this.#convert(resolved(this.#document, schema), readOnly) as JsonSchema;
  }

  #readOnlyNames(schema: unknown): string[] {
    const properties = partsOf(this.#document, schema).flatMap((part) => Object.entries(propertiesOf(part)));
    const isReadOnly = (property: unknown): boolean => partsOf(this.#document, property).some((part) => part.readOnly);
    return properties.filter(([, property]) => isReadOnly(property)).map(([name]) => name);
  }

  /** Where a schema that extends this one makes more of its fields read-only, it needs a definition of its own. */
  #define(reference: string, readOnly: readonly string[]): string {
    const target = { $ref: reference };
    const declared = readOnly.length > 0 ? declaredNames(expand([target], this.#document)) : new Set();
    const own = declared.size > 0 ? this.#readOnlyNames(target) : [];
    const added = [...new Set(readOnly)].filter((name) => declared.has(name) && !own.includes(name)).sort();
    const key = JSON.stringify([reference, added]);
    let name = this.#names.get(key);
    if (name === undefined) {
      name = (reference.split("/").at(-1) ?? "").replace(/\W/g, "_");
      if (name in this.definitions) name += `_${this.#names.size}`;
      this.#names.set(key, name);
      this.definitions[name] = true;
      this.definitions[name] = this.convert(target, added);
    }
    return `#/$defs/${name}`;
  }

  /** `inherited` names the read-only fields of the schemas that this one is a part of. */
  #convert(schema: unknown, inherited: readonly string[] = []): unknown {
    if (Array.isArray(schema)) return schema.map((member) => this.#convert(member, inherited));
    if (!isRecord(schema)) return schema;
    const result: Node = {};
    const readOnly = [...inherited, ...this.#readOnlyNames(schema)];
    for (const [keyword, value] of Object.entries(schema)) {
      if (droppedKeywords.test(keyword)) continue;
      if (keyword === "$ref") result.$ref = this.#define(String(value), readOnly);
      else if (sameValueKeywords.has(keyword)) result[keyword] = this.#convert(value, readOnly);
      else if (subschemaKeywords.has(keyword)) result[keyword] = this.#convert(value);
      else if (subschemaMapKeywords.has(keyword) && isRecord(value)) {
        const members = Object.entries(value).filter(([name]) => !readOnly.includes(name));
        result[keyword] = Object.fromEntries(members.map(([name, member]) => [name, this.#convert(member)]));
      } else if (keyword === "required") {
        if (Array.isArray(value)) result.required = listOf<string>(value).filter((name) => !readOnly.includes(name));
      } else result[keyword] = value;
    }
    // OpenAPI 3.0 spells exclusive bounds and null its own way.
    for (const [flag, bound] of [
      ["exclusiveMinimum", "minimum"],
      ["exclusiveMaximum", "maximum"],
    ] as const) {
      if (typeof result[flag] !== "boolean") continue;
      if (result[flag] && bound in result) {
        result[flag] = result[bound];
        delete result[bound];
      } else delete result[flag];
    }
    return isNullable(this.#document, schema) ? orNull(result) : result;
  }
}
