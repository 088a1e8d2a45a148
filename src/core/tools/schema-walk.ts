import { isRecord, type JsonSchema } from "../model/json.ts";

export type Path = readonly (string | number)[];

/** The target of a JSON Pointer reference into the same document. */
export function resolvePointer(root: JsonSchema, reference: string): unknown {
  if (reference !== "#" && !reference.startsWith("#/")) return undefined;
  let target: unknown = root;
  for (const step of reference.split("/").slice(1)) {
    const key = decodeURIComponent(step).replaceAll("~1", "/").replaceAll("~0", "~");
    if (typeof target !== "object" || target === null || !Object.hasOwn(target, key)) return undefined;
    target = (target as Record<string, unknown>)[key];
  }
  return target;
}

/**
 * Every schema that may describe the same value as these do: themselves, what they refer to, and their branches.
 * `takesBranch` narrows `anyOf` and `oneOf`.
 */
export function expand(
  schemas: readonly unknown[],
  root: JsonSchema,
  takesBranch?: (branch: JsonSchema) => boolean,
): JsonSchema[] {
  const found = new Set<JsonSchema>();
  const visit = (schema: unknown): void => {
    if (!isRecord(schema) || found.has(schema)) return;
    found.add(schema);
    if (typeof schema.$ref === "string") visit(resolvePointer(root, schema.$ref));
    for (const part of listOf(schema.allOf)) visit(part);
    for (const branch of [...listOf(schema.anyOf), ...listOf(schema.oneOf)]) {
      if (isRecord(branch) && (takesBranch?.(branch) ?? true)) visit(branch);
    }
    visit(schema.then);
    visit(schema.else);
    for (const dependent of [schema.dependentSchemas, schema.dependencies]) {
      if (isRecord(dependent)) Object.values(dependent).forEach(visit);
    }
  };
  schemas.forEach(visit);
  return [...found];
}

/** What a schema says of one property or item, if anything. */
export function childOf(schema: JsonSchema, step: string | number): unknown {
  if (typeof step === "string") {
    const properties = propertiesOf(schema);
    return Object.hasOwn(properties, step) ? properties[step] : schema.additionalProperties;
  }
  if (Array.isArray(schema.items)) return schema.items[step] ?? schema.additionalItems;
  return listOf(schema.prefixItems)[step] ?? schema.items;
}

export function schemasAt(root: JsonSchema, path: Path): JsonSchema[] {
  let schemas = expand([root], root);
  for (const step of path) {
    const children = schemas.map((schema) => childOf(schema, step));
    schemas = expand(children, root);
  }
  return schemas;
}

export function typesOf(schemas: readonly JsonSchema[]): string[] {
  return [...new Set(schemas.flatMap((schema) => (schema.type ?? []) as string | string[]))];
}

export function propertiesOf(schema: JsonSchema): Record<string, unknown> {
  return isRecord(schema.properties) ? schema.properties : {};
}

export function declaredNames(schemas: readonly JsonSchema[]): Set<string> {
  return new Set(
    schemas.flatMap((schema) => [...Object.keys(propertiesOf(schema)), ...listOf<string>(schema.required)]),
  );
}

/** Whether a union's branch could be the one that this object is meant for, going by its required and constant fields. */
export function fitsBranch(value: Record<string, unknown>, branch: JsonSchema, root: JsonSchema): boolean {
  return expand([branch], root, () => false).every(
    (part) =>
      (part.type === undefined || typesOf([part]).includes("object")) &&
      listOf<string>(part.required).every((name) => Object.hasOwn(value, name)) &&
      Object.entries(propertiesOf(part)).every(([name, property]) => {
        if (!isRecord(property) || !Object.hasOwn(value, name) || typeof value[name] === "object") return true;
        if ("const" in property) return property.const === value[name];
        return !Array.isArray(property.enum) || property.enum.includes(value[name]);
      }),
  );
}

export function listOf<Item = unknown>(value: unknown): Item[] {
  return Array.isArray(value) ? value : [];
}
