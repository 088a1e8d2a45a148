import { isRecord, type Json } from "../../core/model/json.ts";
import { redact } from "../../core/results/redact.ts";
import { shorten } from "../trace/trace-call.ts";

/**
 * What a value should be like. An object names some of its fields, and a list all of its items. An object of `$`
 * operators, a `RegExp` or a predicate tests the value itself.
 */
export type Pattern =
  | null
  | boolean
  | number
  | string
  | RegExp
  // biome-ignore lint/suspicious/noExplicitAny: the author of a case knows the shape of the value
  | ((value: any) => boolean)
  | readonly Pattern[]
  | { readonly [field: string]: Pattern };

interface Operator {
  takes: string;
  accepts(operand: unknown): boolean;
  test(value: unknown, operand: never): boolean;
}

const anyPattern = { takes: "a pattern", accepts: () => true };
const aNumber = { takes: "a number", accepts: (operand: unknown) => typeof operand === "number" };

const operators: Record<string, Operator> = {
  $contains: {
    takes: "text",
    accepts: (operand) => typeof operand === "string",
    test: (value, part: string) => typeof value === "string" && value.toLowerCase().includes(part.toLowerCase()),
  },
  $regex: {
    takes: "a regular expression",
    accepts: isRegularExpression,
    test: (value, source: string) => matches(value, new RegExp(source)),
  },
  $oneOf: {
    takes: "a list",
    accepts: Array.isArray,
    test: (value, choices: Pattern[]) => choices.some((choice) => matches(value, choice)),
  },
  $absent: {
    takes: "true or false",
    accepts: (operand) => typeof operand === "boolean",
    test: (value, absent: boolean) => (value === undefined) === absent,
  },
  $min: { ...aNumber, test: (value, least: number) => typeof value === "number" && value >= least },
  $max: { ...aNumber, test: (value, most: number) => typeof value === "number" && value <= most },
  $length: { ...anyPattern, test: (value, length: Pattern) => Array.isArray(value) && matches(value.length, length) },
  $some: {
    ...anyPattern,
    test: (value, item: Pattern) => Array.isArray(value) && value.some((each) => matches(each, item)),
  },
  $not: { ...anyPattern, test: (value, pattern: Pattern) => !matches(value, pattern) },
};

function isRegularExpression(source: unknown): boolean {
  try {
    return typeof source === "string" && Boolean(new RegExp(source));
  } catch {
    return false;
  }
}

/** A mistyped operator must not pass for a field that happens to be missing. */
export function faultsIn(pattern: unknown, path: string[] = []): { path: string[]; message: string }[] {
  if (typeof pattern !== "object" || pattern === null) return [];
  return Object.entries(pattern).flatMap(([key, operand]) => {
    const operator = key.startsWith("$") ? operators[key] : undefined;
    if (key.startsWith("$") && !operator?.accepts(operand)) {
      const message = operator ? `takes ${operator.takes}` : `is not one of ${Object.keys(operators).join(", ")}`;
      return { path: [...path, key], message };
    }
    return faultsIn(operand, [...path, key]);
  });
}

export function matches(value: unknown, pattern: Pattern | undefined): boolean {
  return pattern === undefined || mismatch(value, pattern, "") === undefined;
}

/** Says where the value first differs from the pattern, if it does. `path` names the value. */
export function mismatch(value: unknown, pattern: Pattern, path: string): string | undefined {
  const differs = (wanted: string): string => `${path} is ${show(value)}, expected ${wanted}`;
  if (typeof pattern === "function") return pattern(value) === true ? undefined : differs("its predicate to hold");
  if (pattern instanceof RegExp) {
    return typeof value === "string" && value.search(pattern) >= 0 ? undefined : differs(String(pattern));
  }
  if (typeof pattern !== "object" || pattern === null) return value === pattern ? undefined : differs(show(pattern));
  if (Array.isArray(pattern) && !(Array.isArray(value) && value.length === pattern.length)) {
    return differs(`a list of ${pattern.length}`);
  }
  const fields = Object.entries(pattern);
  if (fields.length === 0 && !Array.isArray(pattern) && !isRecord(value)) return differs("an object");
  for (const [key, part] of fields) {
    let found: string | undefined;
    if (key.startsWith("$")) {
      if (!operators[key]?.test(value, part as never)) found = differs(show({ [key]: part }));
    } else if (typeof value !== "object" || value === null) found = differs("an object");
    else found = mismatch(Object.hasOwn(value, key) ? Reflect.get(value, key) : undefined, part, `${path}.${key}`);
    if (found) return found;
  }
  return undefined;
}

export function show(value: unknown): string {
  if (value === undefined) return "missing";
  const text = JSON.stringify(value, (_, part) =>
    part instanceof RegExp || typeof part === "function" ? String(part) : part,
  );
  return shorten(JSON.stringify(redact(JSON.parse(text) as Json)), 200);
}
