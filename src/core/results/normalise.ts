import type { Json, JsonObject } from "../model/json.ts";
import { isLocalizedText, type LocalizedText } from "../model/text/wording.ts";

const deepestResult = 200;
/** Stops an endless iterator, or a small object whose shared branches multiply. */
const mostValues = 5_000_000;

/** A value has no JSON form. The message holds nothing of the value. */
export class UnserialisableError extends TypeError {}

/**
 * A fresh, well-formed JSON copy, by the rules in docs/untrusted-results.md. Throws on a cycle.
 * `onLoss` hears of each place where the copy says less than the value did. `textOf` picks from `localized` text.
 */
export function toJson(value: unknown, onLoss?: Walk["onLoss"], textOf?: Walk["textOf"]): Json {
  return convert(value, { ancestors: [], steps: [], values: 0, onLoss, textOf }) ?? null;
}

interface Walk {
  ancestors: object[];
  steps: (string | number)[];
  values: number;
  onLoss: ((path: string) => void) | undefined;
  textOf: ((text: LocalizedText) => string) | undefined;
}

function lossy<Value>(walk: Walk, replacement: Value): Value {
  walk.onLoss?.(walk.steps.join("."));
  return replacement;
}

function convertAt(step: string | number, value: unknown, walk: Walk): Json | undefined {
  walk.steps.push(step);
  const json = convert(value, walk);
  walk.steps.pop();
  return json;
}

function convert(value: unknown, walk: Walk): Json | undefined {
  if (++walk.values > mostValues) throw new UnserialisableError(`it holds more than ${mostValues} values`);
  switch (typeof value) {
    case "string":
      return value.isWellFormed() ? value : lossy(walk, value.toWellFormed());
    case "number":
      return Number.isFinite(value) ? value + 0 : lossy(walk, null);
    case "boolean":
      return value;
    case "bigint":
      return value.toString();
    case "object": {
      if (value === null) return null;
      if (walk.ancestors.includes(value)) throw new UnserialisableError("it contains itself");
      if (walk.ancestors.push(value) > deepestResult) {
        throw new UnserialisableError(`it is nested more than ${deepestResult} levels deep`);
      }
      const json = convertObject(value, walk);
      walk.ancestors.pop();
      return json;
    }
    default:
      return value === undefined ? undefined : lossy(walk, undefined);
  }
}

function convertObject(value: object, walk: Walk): Json | undefined {
  if (Array.isArray(value)) return convertItems(value, walk);
  if (walk.textOf && isLocalizedText(value)) return convert(walk.textOf(value), walk);
  const isPlain = Object.getPrototypeOf(value) === Object.prototype;
  if (value instanceof Uint8Array) return Buffer.from(value).toString("base64");
  if (value instanceof ArrayBuffer) return Buffer.from(value).toString("base64");
  // Before toJSON: an HTTP client's error would give its request, with its headers.
  if (value instanceof Error) {
    return lossy(walk, convertFields(Object.entries({ name: value.name, message: value.message }), walk));
  }
  if (value instanceof Date && Number.isNaN(value.getTime())) return lossy(walk, null);
  if ("toJSON" in value && typeof value.toJSON === "function") {
    const replacement = value.toJSON();
    if (replacement !== value) return convert(replacement, walk);
  }
  if (!isPlain) {
    if (value instanceof Map) return convertFields(value, walk);
    if (value instanceof RegExp) return String(value);
    if (value instanceof String || value instanceof Number || value instanceof Boolean) {
      return convert(value.valueOf(), walk);
    }
    if (Symbol.iterator in value) return convertItems(value as Iterable<unknown>, walk);
    if (value instanceof Promise) throw new UnserialisableError("it holds a promise that was not awaited");
    if (Symbol.asyncIterator in value || (Symbol.toStringTag in value && value[Symbol.toStringTag] === "Response")) {
      throw new UnserialisableError("it holds a stream or a response that was not read");
    }
  }
  return convertFields(Object.entries(value), walk);
}

function convertItems(items: Iterable<unknown>, walk: Walk): Json[] {
  const json: Json[] = [];
  for (const item of items) json.push(convertAt(json.length, item, walk) ?? null);
  return json;
}

function convertFields(fields: Iterable<[unknown, unknown]>, walk: Walk): JsonObject {
  const json: JsonObject = {};
  for (const [key, field] of fields) {
    const name = String(key).toWellFormed();
    const converted = name === "__proto__" ? lossy(walk, undefined) : convertAt(name, field, walk);
    if (converted === undefined) continue;
    const isRenamed = (typeof key === "string" ? name !== key : typeof key === "object") || Object.hasOwn(json, name);
    json[name] = isRenamed ? lossy(walk, converted) : converted;
  }
  return json;
}

/** A copy with every string and key rewritten. `replaceField` may give a field's value outright. */
export function mapText(
  value: Json,
  rewrite: (text: string) => string,
  replaceField?: (key: string, field: Json) => Json | undefined,
): Json {
  if (typeof value === "string") return rewrite(value);
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value))
    return value.map((item) => replaceField?.("", item) ?? mapText(item, rewrite, replaceField));
  const copy: JsonObject = {};
  for (const key of Object.keys(value)) {
    const field = value[key] as Json;
    copy[freeKey(copy, rewrite(key))] = replaceField?.(key, field) ?? mapText(field, rewrite, replaceField);
  }
  return copy;
}

const collisions = new WeakMap<JsonObject, number>();

/** Two keys that are rewritten alike must not hide one another. */
export function freeKey(object: JsonObject, key: string): string {
  if (!Object.hasOwn(object, key) && key !== "__proto__") return key;
  const count = (collisions.get(object) ?? 1) + 1;
  collisions.set(object, count);
  return freeKey(object, `${key} (${count})`);
}
