import { isRecord, type JsonSchema } from "../../core/model/json.ts";
import { alternatives, perSchema, propertiesOf, referenced, requiredOf } from "./references.ts";
import type { ObjectSchema } from "./strict.ts";

const schemaMaps = ["properties", "patternProperties", "$defs", "definitions"];
const schemaHolders = ["items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf"];

function mended(node: unknown): unknown {
  if (Array.isArray(node)) return node.map(mended);
  if (!isRecord(node)) return node;
  let schema = { ...node };
  if (Array.isArray(schema.items)) {
    // Anthropic checks schemas against 2020-12, where a tuple is spelt differently.
    const { items, additionalItems, ...rest } = schema;
    schema = { ...rest, prefixItems: items, items: additionalItems };
  }
  // OpenAI refuses an array whose `items` is not a schema object.
  if ([schema.type].flat().includes("array") && !isRecord(schema.items)) schema.items = {};
  if (schema.type !== undefined && Array.isArray(schema.anyOf)) {
    // Kimi refuses `type` beside `anyOf`.
    const { type, ...rest } = schema;
    const anyOf = schema.anyOf.map((branch) => (isRecord(branch) && !branch.$ref ? { type, ...branch } : branch));
    schema = { ...rest, anyOf };
  }
  for (const keyword of schemaHolders) if (schema[keyword] !== undefined) schema[keyword] = mended(schema[keyword]);
  for (const keyword of schemaMaps) {
    const map = schema[keyword];
    if (!isRecord(map)) continue;
    schema[keyword] = Object.fromEntries(Object.entries(map).map(([name, child]) => [name, mended(child)]));
  }
  return schema;
}

/** Providers refuse a union or intersection at the root, so its branches become one object that accepts them all. */
function flattened(root: JsonSchema): JsonSchema {
  const { $schema, $id, $ref, anyOf, oneOf, allOf, not, enum: _, ...top } = { ...referenced(root, root.$ref), ...root };
  const choices = alternatives(root, { anyOf: anyOf ?? oneOf ?? [] });
  const parts = alternatives(root, { anyOf: allOf ?? [] });
  if (choices.length + parts.length === 0) return top;

  const forms = new Map<string, Map<string, unknown>>();
  for (const [name, form] of [top, ...parts, ...choices].flatMap((part) => Object.entries(propertiesOf(part)))) {
    forms.set(name, (forms.get(name) ?? new Map()).set(JSON.stringify(form), form));
  }
  const properties = [...forms].map(([name, distinct]) => {
    const options = [...distinct.values()];
    return [name, options.length === 1 ? options[0] : { anyOf: options }];
  });
  const always = choices.flatMap(requiredOf).filter((name) => choices.every((one) => requiredOf(one).includes(name)));
  const hints = choices.map((choice) => {
    const fields = requiredOf(choice).map((name) => {
      const form = propertiesOf(choice)[name];
      return isRecord(form) && "const" in form ? `${name}=${JSON.stringify(form.const)}` : name;
    });
    return `{${fields.join(", ")}}`;
  });
  const description = [top.description, hints.length > 1 && `Give one of: ${hints.join(" or ")}.`].filter(Boolean);
  const certain = ((allOf ?? []) as unknown[])
    .map((part) => alternatives(root, part))
    .filter((all) => all.length === 1);
  return {
    ...top,
    ...(description.length > 0 && { description: description.join(" ") }),
    properties: Object.fromEntries(properties),
    required: [...new Set([...[top, ...certain.flat()].flatMap(requiredOf), ...always])],
  };
}

/** A schema as providers take it without `strict`. It accepts at least what the original does. */
export const looseForm: (schema: JsonSchema) => ObjectSchema = perSchema((schema) => {
  const loose = mended(flattened(schema)) as JsonSchema;
  return { ...loose, type: "object", properties: propertiesOf(loose) };
});
