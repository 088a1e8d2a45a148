import type { Json } from "../api/wire.ts";
import { isObject } from "./values.tsx";

export interface Parameter {
  name: string;
  /** Undefined where the schema gives no single type. */
  type: string | undefined;
  required: boolean;
  description: string;
  choices: Json[] | undefined;
}

/** The properties at the top level of a JSON Schema. */
export function parametersOf(schema: unknown): Parameter[] {
  if (!isObject(schema) || !isObject(schema.properties)) return [];
  const required = Array.isArray(schema.required) ? schema.required : [];
  return Object.entries(schema.properties).map(([name, given]) => {
    const property = isObject(given) ? given : {};
    return {
      name,
      type: typeof property.type === "string" ? property.type : undefined,
      required: required.includes(name),
      description: typeof property.description === "string" ? property.description : "",
      choices: Array.isArray(property.enum) ? property.enum : undefined,
    };
  });
}
