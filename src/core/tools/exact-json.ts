import { randomUUID } from "node:crypto";
import { isRecord, type JsonSchema } from "../model/json.ts";
import { isLongNumber } from "../model/numbers.ts";
import { acceptedTypes, childrenOf } from "./schema-walk.ts";

/** Random, so that no argument or result can imitate it. */
const mark = `number-${randomUUID()}:`;
const marked = new RegExp(`"${mark}([^"]+)"`, "g");

/** The value with `replace` applied to each long number that stands where the schema takes a number and no string. */
export function mapLongNumbers(value: unknown, root: JsonSchema, replace: (digits: string) => unknown): unknown {
  const visit = (node: unknown, schemas: readonly unknown[]): unknown => {
    if (isLongNumber(node)) {
      const types = acceptedTypes(schemas, root);
      const isNumeric = types && !types.has("string") && (types.has("number") || types.has("integer"));
      return isNumeric ? replace(node) : node;
    }
    if (typeof node !== "object" || node === null) return node;
    const children = childrenOf(node, schemas, root);
    if (Array.isArray(node)) return node.map((item, index) => visit(item, children(index)));
    return Object.fromEntries(Object.entries(node).map(([name, field]) => [name, visit(field, children(name))]));
  };
  return holdsLongNumber(value) ? visit(value, [root]) : value;
}

function holdsLongNumber(value: unknown): boolean {
  if (Array.isArray(value)) return value.some(holdsLongNumber);
  return isRecord(value) ? Object.values(value).some(holdsLongNumber) : isLongNumber(value);
}

/**
 * For a value that another library will turn into JSON text. Each long number that the schema wants as a number is
 * marked, and `unquoteMarkedNumbers` must then be applied to the text before it is sent.
 */
export function markLongNumbers<Value>(value: Value, schema: JsonSchema): Value {
  return mapLongNumbers(value, schema, (digits) => mark + digits) as Value;
}

export function unquoteMarkedNumbers(text: string): string {
  return text.replace(marked, "$1");
}

/** `JSON.stringify`, except that a long number is written bare where the schema wants a number. */
export function stringifyExact(value: unknown, schema: JsonSchema): string {
  return unquoteMarkedNumbers(JSON.stringify(markLongNumbers(value, schema)));
}
