import { refuse } from "../model/errors.ts";
import { isRecord } from "../model/json.ts";
import { nearestName } from "./nearest.ts";

export type FieldRule = [expected: string, accepts: (value: unknown) => boolean];

export const isPositive = (value: unknown): boolean => typeof value === "number" && Number.isFinite(value) && value > 0;
export const isCount = (value: unknown): boolean => Number.isInteger(value) && isPositive(value);
export const isText = (value: unknown): boolean => typeof value === "string" && value.trim() !== "";
export const isTextList = (value: unknown): boolean => Array.isArray(value) && value.every(isText);

export function hasOnly(
  value: unknown,
  fields: Record<string, (value: unknown) => boolean>,
  ...required: string[]
): boolean {
  return (
    isRecord(value) &&
    required.every((name) => value[name] !== undefined) &&
    Object.entries(value).every(([name, field]) => field === undefined || fields[name]?.(field) === true)
  );
}

export const callback: FieldRule = ["a function", (value) => typeof value === "function"];
export const count: FieldRule = ["a whole number above 0", isCount];

/** The first field that is missing, unknown or of the wrong kind. A mistyped guard must not be silently ignored. */
export function wrongField(
  given: object | undefined,
  rules: Readonly<Record<string, FieldRule>>,
  required: readonly string[],
): { field: string; problem: string } | undefined {
  const fields: Record<string, unknown> = isRecord(given) ? given : {};
  const missing = required.find((field) => fields[field] === undefined);
  if (missing) return { field: missing, problem: "is required." };
  for (const [field, value] of Object.entries(fields)) {
    const rule = Object.hasOwn(rules, field) ? rules[field] : undefined;
    if (!rule) {
      const nearest = nearestName(field, Object.keys(rules));
      return { field, problem: `is not a known field${nearest ? `; did you mean "${nearest}"?` : "."}` };
    }
    if (value !== undefined && !rule[1](value)) return { field, problem: `must be ${rule[0]}.` };
  }
  return undefined;
}

/** `wrongField`, for what someone asks of a running runtime. It throws a refusal. */
export function checkFields(
  subject: string,
  given: unknown,
  rules: Readonly<Record<string, FieldRule>>,
  required: readonly string[],
): void {
  if (!isRecord(given)) throw refuse("INVALID_ARGUMENT", `${subject} must be an object.`);
  const wrong = wrongField(given, rules, required);
  if (wrong) throw refuse("INVALID_ARGUMENT", `${subject}: "${wrong.field}" ${wrong.problem}`);
}
