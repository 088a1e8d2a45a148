import type { Json } from "../api/wire.ts";
import { isObject } from "./values.tsx";

export interface Parameter {
  name: string;
  /** Undefined where the schema gives no single type beside null. */
  type?: string;
  required: boolean;
  nullable?: boolean;
  /** What runs if it is left out. */
  fallback?: Json;
  description?: string;
  choices?: Json[];
}

function parameterOf(name: string, property: Record<string, Json>, required: boolean): Parameter {
  const union = property.anyOf ?? property.oneOf;
  const branches = Array.isArray(union) ? union.map((each) => (isObject(each) ? each : {})) : [property];
  const types = branches.flatMap(({ type = "any" }) => type);
  const [type, ...others] = new Set(types.filter((each) => each !== "null"));
  const lists = branches.filter((each) => each.type !== "null").map((each) => each.enum);
  return {
    name,
    type: typeof type === "string" && type !== "any" && others.length === 0 ? type : undefined,
    required,
    nullable: types.includes("null") || property.nullable === true,
    fallback: property.default,
    description: [property, ...branches].map((each) => each.description).find((each) => typeof each === "string"),
    choices: lists.length > 0 && lists.every(Array.isArray) ? lists.flat().filter((each) => each !== null) : undefined,
  };
}

/** The properties at the top level of a JSON Schema, and then those of `more` that it does not declare. */
export function parametersOf(schema: unknown, more: readonly string[] = []): Parameter[] {
  const { properties, required } = isObject(schema) ? schema : ({} as Record<string, Json>);
  const declared = Object.entries(isObject(properties) ? properties : {}).map(([name, property]) =>
    parameterOf(name, isObject(property) ? property : {}, Array.isArray(required) && required.includes(name)),
  );
  const undeclared = more.filter((name) => !declared.some((each) => each.name === name));
  return [...declared, ...undeclared.map((name) => ({ name, required: false }))];
}
