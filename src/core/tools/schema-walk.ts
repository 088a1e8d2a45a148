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

/**
 * The schemas that may describe a container. Of a union, only the branches that it could be meant for count, or all
 * those of its type if it fits none.
 */
export function partsFor(container: object, schemas: readonly unknown[], root: JsonSchema): JsonSchema[] {
  const certain = expand(schemas, root, () => false);
  if (!certain.some((part) => part.anyOf ?? part.oneOf)) return certain;
  const fitting = isRecord(container) ? expand(schemas, root, (branch) => fitsBranch(container, branch, root)) : [];
  if (fitting.length > certain.length) return fitting;
  return expand(schemas, root, (branch) => acceptedTypes([branch], root)?.has(describeType(container)) ?? true);
}

/** The required fields that an object lacks, under the alternative for which it lacks fewest. */
export function missingFields(value: object, schemas: readonly unknown[], root: JsonSchema): string[] {
  const entered = new Set<unknown>();
  const underAny = (branches: readonly unknown[]): string[] =>
    branches
      .filter((branch) => branches.length === 1 || (acceptedTypes([branch], root)?.has("object") ?? true))
      .map(under)
      .sort((one, other) => one.length - other.length)[0] ?? [];
  const under = (schema: unknown): string[] => {
    if (!isRecord(schema) || entered.has(schema)) return [];
    entered.add(schema);
    const missing = listOf<string>(schema.required).filter((name) => !Object.hasOwn(value, name));
    if (typeof schema.$ref === "string") missing.push(...under(resolvePointer(root, schema.$ref)));
    if (schema.allOf) missing.push(...listOf(schema.allOf).flatMap(under));
    if (schema.anyOf ?? schema.oneOf) missing.push(...underAny(listOf(schema.anyOf ?? schema.oneOf)));
    entered.delete(schema);
    return missing;
  };
  return underAny(schemas);
}

/** The schemas that may describe each item or field of a container. `true` stands for one that takes anything. */
export function childrenOf(
  container: object,
  schemas: readonly unknown[],
  root: JsonSchema,
): (step: string | number) => unknown[] {
  const parts = partsFor(container, schemas, root);
  const isOpen = schemas.includes(true);
  return (step) => {
    if (isOpen) return [true];
    const children = parts.flatMap((part) => {
      // Which pattern a name matches is for the validator to say, since it alone runs patterns under a time limit.
      if (part.patternProperties && !Object.hasOwn(propertiesOf(part), step)) {
        return [...Object.values(part.patternProperties), part.additionalProperties ?? true];
      }
      return [childOf(part, step)];
    });
    // An empty schema only declares the name, as closing a union's arguments does.
    const telling = children.filter((child) => isRecord(child) && Object.keys(child).length > 0);
    const isUnsure = parts.some((part) => part.patternProperties) && children.includes(true);
    return isUnsure || telling.length === 0 ? [true] : telling;
  };
}

/** The JSON types that at least one of the schemas takes, or undefined if that may be any. */
export function acceptedTypes(schemas: readonly unknown[], root: JsonSchema): ReadonlySet<string> | undefined {
  const entered = new Set<unknown>();
  const ofAny = (branches: readonly unknown[]): string[] | undefined => {
    const each = branches.map(ofOne);
    return each.length === 0 || each.includes(undefined) ? undefined : (each.flat() as string[]);
  };
  const ofOne = (schema: unknown): string[] | undefined => {
    if (schema === false) return [];
    if (!isRecord(schema) || entered.has(schema)) return undefined;
    if (schema.type !== undefined) return [...typesOf([schema]), ...(schema.nullable === true ? ["null"] : [])];
    const values = "const" in schema ? [schema.const] : listOf(schema.enum);
    if (values.length > 0) return values.map(describeType);
    entered.add(schema);
    const referred = typeof schema.$ref === "string" ? [resolvePointer(root, schema.$ref)] : [];
    const types =
      [...referred, ...listOf(schema.allOf)].map(ofOne).find(Boolean) ??
      ofAny([...listOf(schema.anyOf), ...listOf(schema.oneOf)]);
    entered.delete(schema);
    return types;
  };
  const types = ofAny(schemas);
  return types && new Set(types);
}

export function describeType(value: unknown): string {
  return value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
}
