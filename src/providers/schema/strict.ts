import { isRecord, type JsonSchema } from "../../core/model/json.ts";
import { acceptsNull, propertiesOf, referenced, requiredOf } from "./references.ts";

export type ObjectSchema = JsonSchema & { type: "object" };

/** What providers count against their limits. A definition counts each time that it is used. */
export interface SchemaSize {
  properties: number;
  optional: number;
  unions: number;
  enumValues: number;
  /** Of property names and enum values. */
  characters: number;
  levels: number;
}

/** One provider's rules for strict schemas. */
export interface Dialect {
  /** Every property must be required, so an optional one is sent as nullable. */
  requiresAll: boolean;
  allowsRecursion: boolean;
  allowsTextBesideReference: boolean;
  /** Whether the provider enforces this constraint. One that it does not is told to the model in the description. */
  enforces(keyword: string, value: unknown): boolean;
  limits: Partial<SchemaSize>;
}

export type StrictForm = { schema: ObjectSchema; size: SchemaSize } | { schema?: undefined; obstacle: string };

/** Keywords that change which shapes are valid, in ways that no strict schema can say. */
const shapingKeywords = [
  ...["allOf", "not", "if", "dependentRequired", "dependentSchemas", "dependencies", "patternProperties"],
  ...["prefixItems", "contains", "unevaluatedItems", "$dynamicRef", "$recursiveRef"],
];

/** Keywords that only narrow a value. Leaving one out is safe, since the original schema does the validating. */
const constraintKeywords = [
  ...["format", "pattern", "minLength", "maxLength", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"],
  ...["multipleOf", "minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties", "default", "examples"],
];

const sizeNames: Record<keyof SchemaSize, string> = {
  properties: "properties",
  optional: "optional properties",
  unions: "unions",
  enumValues: "enum values",
  characters: "characters of names and values",
  levels: "levels",
};

class Obstacle extends Error {
  constructor(path: string, problem: string) {
    super(`${path === "" ? "the root" : `"${path}"`} ${problem}`);
  }
}

interface Converted {
  schema: JsonSchema;
  size: SchemaSize;
}

export function totalSize(sizes: readonly Partial<SchemaSize>[]): SchemaSize {
  const total = { properties: 0, optional: 0, unions: 0, enumValues: 0, characters: 0, levels: 0 };
  for (const size of sizes) {
    for (const [key, count] of Object.entries(size) as [keyof SchemaSize, number][]) {
      total[key] = key === "levels" ? Math.max(total[key], count) : total[key] + count;
    }
  }
  return total;
}

/** The first of the dialect's limits that this size passes, in words. */
export function excess(size: SchemaSize, dialect: Dialect): string | undefined {
  for (const [key, limit] of Object.entries(dialect.limits) as [keyof SchemaSize, number][]) {
    if (size[key] > limit) return `${size[key]} ${sizeNames[key]}, where the limit is ${limit}`;
  }
  return undefined;
}

/** Converts a schema for a provider's strict mode, or says why that would change what a model can ask for. */
export function strictForm(root: JsonSchema, dialect: Dialect): StrictForm {
  try {
    const { schema, size } = new Conversion(root, dialect).run();
    const tooLarge = excess(size, dialect);
    return tooLarge ? { obstacle: `it has ${tooLarge}` } : { schema: { ...schema, type: "object" }, size };
  } catch (error) {
    if (error instanceof Obstacle) return { obstacle: error.message };
    throw error;
  }
}

function typeOfValue(value: unknown, path: string): string {
  if (value === null) return "null";
  if (typeof value === "object") throw new Obstacle(path, "has an object or array as a fixed value");
  return typeof value;
}

class Conversion {
  readonly #root: JsonSchema;
  readonly #dialect: Dialect;
  /** A definition has no `converted` while it is being converted, which is how recursion shows. */
  readonly #definitions = new Map<JsonSchema, { name: string; converted?: Converted }>();

  constructor(root: JsonSchema, dialect: Dialect) {
    this.#root = root;
    this.#dialect = dialect;
  }

  run(): Converted {
    const top = referenced(this.#root, this.#root.$ref) ?? this.#root;
    if (top.anyOf || top.oneOf || top.$ref) throw new Obstacle("", "is a union");
    if ((top.type ?? "object") !== "object") throw new Obstacle("", "is not an object");
    const { schema, size } = this.#node({ ...top, type: "object" }, "");
    const definitions = [...this.#definitions.values()].map(({ name, converted }) => [name, converted?.schema]);
    return { schema: definitions.length > 0 ? { ...schema, $defs: Object.fromEntries(definitions) } : schema, size };
  }

  #node(node: unknown, path: string): Converted {
    if (!isRecord(node)) throw new Obstacle(path, "has no type");
    const { allOf, ...rest } = node;
    if (Array.isArray(allOf) && allOf.length === 1 && !rest.properties && !rest.required) {
      return this.#node({ ...allOf[0], ...rest }, path);
    }
    const shaping = shapingKeywords.find((keyword) => node[keyword] !== undefined);
    if (shaping) throw new Obstacle(path, `uses ${shaping}`);

    const isPlain = !(node.$ref ?? node.anyOf ?? node.oneOf);
    if (!isPlain && (node.properties || node.required || node.items || (node.anyOf && node.oneOf))) {
      throw new Obstacle(path, "adds a shape of its own to a union or reference");
    }
    const { schema, size } = isPlain
      ? this.#typed(node, path)
      : node.$ref
        ? this.#reference(node.$ref, path)
        : this.#union(node, path);
    const { description, ...enforced } = this.#constraints(node, isPlain);
    if (!description) return { schema: { ...schema, ...enforced }, size };
    const mustWrap = schema.$ref && !this.#dialect.allowsTextBesideReference;
    return { schema: { ...(mustWrap ? { anyOf: [schema] } : schema), description, ...enforced }, size };
  }

  #constraints(node: JsonSchema, canEnforce: boolean): JsonSchema {
    const enforced: JsonSchema = {};
    const told: string[] = [];
    for (const keyword of constraintKeywords) {
      const value = node[keyword];
      // Zod bounds every integer, and spells each format out as a long pattern. Neither tells a model anything.
      if (value === undefined || (typeof value === "number" && Math.abs(value) === Number.MAX_SAFE_INTEGER)) continue;
      if (keyword === "pattern" && node.format !== undefined && String(value).length > 60) continue;
      if (canEnforce && this.#dialect.enforces(keyword, value)) enforced[keyword] = value;
      else told.push(`${keyword}: ${JSON.stringify(value)}`);
    }
    const description = [node.description, told.length > 0 && `(${told.join(", ")})`].filter(Boolean).join(" ");
    return { ...enforced, description };
  }

  #reference(reference: unknown, path: string): Converted {
    const target = referenced(this.#root, reference);
    if (!target) throw new Obstacle(path, `refers to ${reference}, which is not a part of this schema`);
    let definition = this.#definitions.get(target);
    if (!definition) {
      const lastStep = String(reference).split("/").at(-1)?.replace(/\W/g, "") || "root";
      const isTaken = [...this.#definitions.values()].some(({ name }) => name === lastStep);
      definition = { name: isTaken ? `${lastStep}-${this.#definitions.size}` : lastStep };
      this.#definitions.set(target, definition);
      definition.converted = this.#node(target, path);
    }
    if (!definition.converted && !this.#dialect.allowsRecursion) throw new Obstacle(path, "is recursive");
    return { schema: { $ref: `#/$defs/${definition.name}` }, size: definition.converted?.size ?? totalSize([]) };
  }

  #union(node: JsonSchema, path: string): Converted {
    const branches = ((node.anyOf ?? node.oneOf) as unknown[]).map((branch) =>
      // Anthropic and Kimi refuse `type` beside `anyOf`, so each branch takes it.
      this.#node(isRecord(branch) && !branch.$ref ? { type: node.type, ...branch } : branch, path),
    );
    return {
      schema: { anyOf: branches.map(({ schema }) => schema) },
      size: totalSize([{ unions: 1 }, ...branches.map(({ size }) => size)]),
    };
  }

  #typed(node: JsonSchema, path: string): Converted {
    const values = "const" in node ? [node.const] : (node.enum as unknown[] | undefined);
    const valueTypes = values?.map((value) => typeOfValue(value, path));
    const declared = [node.type ?? valueTypes ?? (node.properties ? "object" : [])].flat() as string[];
    const types = [...new Set(node.nullable === true ? [...declared, "null"] : declared)];
    if (declared.length === 0) throw new Obstacle(path, "has no type");
    if (valueTypes?.some((type) => !types.includes(type) && !(type === "number" && types.includes("integer")))) {
      throw new Obstacle(path, "has fixed values that are not of its type");
    }

    const parts: Converted[] = [];
    if (types.includes("object")) parts.push(this.#object(node, path));
    if (types.includes("array")) parts.push(this.#array(node, path));
    const own = { unions: types.length > 1 ? 1 : 0, enumValues: values?.length ?? 0 };
    return {
      schema: Object.assign(
        { type: types.length === 1 ? types[0] : types },
        values && { enum: values },
        ...parts.map(({ schema }) => schema),
      ),
      size: totalSize([own, { characters: values?.join("").length ?? 0 }, ...parts.map(({ size }) => size)]),
    };
  }

  #array(node: JsonSchema, path: string): Converted {
    if (Array.isArray(node.items)) throw new Obstacle(path, "is a tuple");
    const { schema, size } = this.#node(node.items, `${path}[]`);
    return { schema: { items: schema }, size: { ...size, levels: size.levels + 1 } };
  }

  #object(node: JsonSchema, path: string): Converted {
    const names = Object.keys(propertiesOf(node));
    const required = requiredOf(node);
    // Where a schema is silent, closing it loses nothing if it names properties, or is the root, which is closed anyway.
    const extras = node.additionalProperties ?? node.unevaluatedProperties ?? (names.length === 0 && path !== "");
    if (extras !== false) throw new Obstacle(path, "is an open object");
    const undeclared = required.find((name) => !names.includes(name));
    if (undeclared !== undefined) throw new Obstacle(path, `requires "${undeclared}" without describing it`);

    const properties = names.map((name) => {
      const property = propertiesOf(node)[name];
      const propertyPath = path === "" ? name : `${path}.${name}`;
      return {
        name,
        ...(required.includes(name) ? this.#node(property, propertyPath) : this.#optional(property, propertyPath)),
      };
    });
    const size = totalSize([
      { properties: names.length, optional: names.length - required.length, characters: names.join("").length },
      ...properties.map(({ size }) => size),
    ]);
    return {
      schema: {
        properties: Object.fromEntries(properties.map(({ name, schema }) => [name, schema])),
        required: this.#dialect.requiresAll ? names : required,
        additionalProperties: false,
      },
      size: { ...size, levels: size.levels + 1 },
    };
  }

  #optional(node: unknown, path: string): Converted {
    const converted = this.#node(node, path);
    if (!this.#dialect.requiresAll) return converted;
    if (acceptsNull(this.#root, node)) {
      if ((node as JsonSchema).default === null) return converted;
      // Null often means "clear this field". A model that had to send it could not leave the field alone.
      throw new Obstacle(path, "is both optional and nullable, and strict mode cannot tell the two apart");
    }
    const { description, ...schema } = converted.schema;
    const anyOf = [...((schema.anyOf as unknown[] | undefined) ?? [schema]), { type: "null" }];
    return { schema: description ? { anyOf, description } : { anyOf }, size: converted.size };
  }
}
