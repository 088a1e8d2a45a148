import { DefinitionError } from "../../core/model/errors.ts";
import { isRecord, type JsonSchema } from "../../core/model/json.ts";
import { readYaml } from "../yaml-file.ts";

export type Node = Record<string, unknown>;

const mostBytes = 64 * 1024 * 1024;
const longestReferenceChain = 32;

export async function readDocument(source: string | object): Promise<Node> {
  const document: unknown = typeof source === "string" ? (await readYaml(source, mostBytes)).document.toJS() : source;
  const name = typeof source === "string" ? source : "The document";
  if (!isRecord(document) || !/^3(\.|$)/.test(String(document.openapi))) {
    const advice = isRecord(document) && "swagger" in document ? " Convert it from Swagger 2 first." : "";
    throw new DefinitionError(`${name} is not an OpenAPI 3 document: it has no "openapi: 3.x".${advice}`);
  }
  return document;
}

function lookUp(document: Node, reference: string): unknown {
  if (!reference.startsWith("#/")) {
    throw new DefinitionError(`The reference ${reference} leaves the document. Bundle it into one file first.`);
  }
  let node: unknown = document;
  for (const step of reference.slice(2).split("/")) {
    const key = decodeURIComponent(step).replaceAll("~1", "/").replaceAll("~0", "~");
    node = typeof node === "object" && node !== null && Object.hasOwn(node, key) ? (node as Node)[key] : undefined;
  }
  if (node === undefined) throw new DefinitionError(`The reference ${reference} leads nowhere.`);
  return node;
}

/** Follows `$ref` to the object that it names. Anything but an object is read as an empty one. */
export function resolved(document: Node, start: unknown): Node {
  let node = start;
  for (let steps = 0; isRecord(node) && typeof node.$ref === "string"; steps += 1) {
    if (steps === longestReferenceChain) throw new DefinitionError(`The reference ${node.$ref} leads back to itself.`);
    const { $ref, ...siblings } = node;
    node = { ...(lookUp(document, $ref) as Node), ...siblings };
  }
  return isRecord(node) ? node : {};
}

const subschemaKeywords = new Set(
  "items prefixItems additionalProperties unevaluatedProperties propertyNames contains not allOf anyOf oneOf if then else".split(
    " ",
  ),
);
const subschemaMapKeywords = new Set(["properties", "patternProperties", "dependentSchemas"]);
const droppedKeywords =
  /^(x-.*|xml|externalDocs|discriminator|example|nullable|readOnly|writeOnly|\$id|\$schema|\$defs)$/;

/** Turns one operation's schemas into JSON Schema 2020-12, collecting what they refer to for `$defs`. */
export class SchemaConverter {
  readonly definitions: Record<string, unknown> = {};
  readonly #document: Node;
  readonly #names = new Map<string, string>();

  constructor(document: Node) {
    this.#document = document;
  }

  /** The outermost reference is written out, since models read a plain schema best. */
  convert(schema: unknown): JsonSchema {
    return this.#convert(resolved(this.#document, schema)) as JsonSchema;
  }

  #define(reference: string): string {
    let name = this.#names.get(reference);
    if (name === undefined) {
      name = (reference.split("/").at(-1) ?? "").replace(/\W/g, "_");
      if (name in this.definitions) name += `_${this.#names.size}`;
      this.#names.set(reference, name);
      this.definitions[name] = true;
      this.definitions[name] = this.convert({ $ref: reference });
    }
    return `#/$defs/${name}`;
  }

  #convert(schema: unknown): unknown {
    if (Array.isArray(schema)) return schema.map((member) => this.#convert(member));
    if (!isRecord(schema)) return schema;
    const result: Node = {};
    const properties = Object.entries(isRecord(schema.properties) ? schema.properties : {});
    const readOnly = properties.filter(([, value]) => resolved(this.#document, value).readOnly).map(([name]) => name);
    for (const [keyword, value] of Object.entries(schema)) {
      if (droppedKeywords.test(keyword)) continue;
      if (keyword === "$ref") result.$ref = this.#define(String(value));
      else if (subschemaKeywords.has(keyword)) result[keyword] = this.#convert(value);
      else if (subschemaMapKeywords.has(keyword) && isRecord(value)) {
        const members = Object.entries(value).filter(([name]) => !readOnly.includes(name));
        result[keyword] = Object.fromEntries(members.map(([name, member]) => [name, this.#convert(member)]));
      } else if (keyword === "required") {
        if (Array.isArray(value)) result.required = value.filter((name) => !readOnly.includes(name));
      } else result[keyword] = value;
    }
    // OpenAPI 3.0 spells these two ideas its own way.
    if (schema.nullable === true && typeof result.type === "string") result.type = [result.type, "null"];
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
    return result;
  }
}
