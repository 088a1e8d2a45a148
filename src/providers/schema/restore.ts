import { isRecord, type Json, type JsonObject, type JsonSchema } from "../../core/model/json.ts";
import { openaiStrict } from "./dialects.ts";
import { acceptsNull, alternatives, propertiesOf, requiredOf } from "./references.ts";

function holdsNull(value: Json): boolean {
  return value === null || (typeof value === "object" && Object.values(value).some(holdsNull));
}

/** The branches of a union that an object may have been written for, judged by its keys and its fixed values. */
function branchesFor(value: JsonObject, options: JsonSchema[]): JsonSchema[] {
  const objects = options.filter((option) => isRecord(option.properties));
  if (objects.length < 2) return objects;
  return objects.filter((option) => {
    const properties = propertiesOf(option);
    const fits = Object.entries(value).every(([name, given]) => {
      const property = Object.hasOwn(properties, name) && properties[name];
      if (!isRecord(property)) return false;
      const allowed = "const" in property ? [property.const] : property.enum;
      return given === null || !Array.isArray(allowed) || allowed.includes(given);
    });
    return fits && requiredOf(option).every((name) => Object.hasOwn(value, name));
  });
}

function restored(root: JsonSchema, nodes: unknown[], value: Json): Json {
  if (typeof value !== "object" || value === null) return value;
  const options = alternatives(root, { anyOf: nodes });
  if (Array.isArray(value)) {
    const items = options.map((option) => option.items);
    return value.map((item) => restored(root, items, item));
  }
  const branches = branchesFor(value, options);
  const entries: [string, Json][] = [];
  for (const [name, given] of Object.entries(value)) {
    const declaring = branches.filter((branch) => Object.hasOwn(propertiesOf(branch), name));
    const forms = declaring.map((branch) => propertiesOf(branch)[name]);
    const standsForAbsent =
      given === null &&
      declaring.some((branch) => !requiredOf(branch).includes(name)) &&
      !acceptsNull(root, { anyOf: forms });
    if (!standsForAbsent) entries.push([name, restored(root, forms, given)]);
  }
  return Object.fromEntries(entries);
}

/**
 * Removes the nulls that OpenAI's strict form uses for absent properties. A null that the original schema accepts is
 * kept. So is every null under a schema with no strict form: there the model meant it, and validation answers.
 */
export function withoutStrictNulls(value: JsonObject, schema: JsonSchema): JsonObject {
  const form = openaiStrict(schema);
  if (!form.schema || form.size.optional === 0 || !holdsNull(value)) return value;
  return restored(schema, [schema], value) as JsonObject;
}
