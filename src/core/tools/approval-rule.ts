import type { ApprovalRule } from "../model/approval-rule.ts";
import { refuse } from "../model/errors.ts";
import { isRecord } from "../model/json.ts";
import { count, type FieldRule, isPositive, isText, isTextList, wrongField } from "./field-rules.ts";

/** A field's path from the rule, with a leading dot or bracket, and what is wrong with it. */
export interface RuleFault {
  path: string;
  problem: string;
}

const mostSteps = 20;
const mostPeople = 100;
/** Past this, an expiry is no longer a date. */
const longestMs = 10 * 365 * 24 * 60 * 60 * 1000;

const duration: FieldRule = [
  "a number of milliseconds above 0, and at most ten years",
  (value) => isPositive(value) && (value as number) <= longestMs,
];
const object: FieldRule = ["an object", isRecord];
const isListOf = (most: number, value: unknown): boolean =>
  Array.isArray(value) && value.length > 0 && value.length <= most;

const signers: Record<string, FieldRule> = {
  role: ["text", isText],
  people: [`a list of 1 to ${mostPeople} principals' ids`, (value) => isListOf(mostPeople, value) && isTextList(value)],
};
const step = { ...signers, count, signedInWithinMs: duration };
const timing = { ttlMs: duration, remindEveryMs: duration };
const self = { self: ["true", (value) => value === true] as FieldRule, signedInWithinMs: duration, ...timing };
const steps: FieldRule = [`a list of 1 to ${mostSteps} steps`, (value) => isListOf(mostSteps, value)];

function fieldFault(
  at: string,
  given: unknown,
  rules: Record<string, FieldRule>,
  ...required: string[]
): RuleFault | undefined {
  const wrong = wrongField(given as object, rules, required);
  return wrong && { path: `${at}.${wrong.field}`, problem: wrong.problem };
}

function signersFault(at: string, given: unknown, rules: Record<string, FieldRule>): RuleFault | undefined {
  const fault = fieldFault(at, given, rules);
  if (fault) return fault;
  if (!isRecord(given) || (given.role === undefined) === (given.people === undefined)) {
    return { path: at, problem: 'must have either "role" or "people".' };
  }
  const named = Array.isArray(given.people) ? new Set(given.people).size : Number.POSITIVE_INFINITY;
  if (Number(given.count ?? 1) <= named) return undefined;
  return { path: `${at}.count`, problem: `asks for more signers than the ${named} that "people" names.` };
}

function escalationFault({ escalate, ttlMs }: Record<string, unknown>): RuleFault | undefined {
  if (!isRecord(escalate)) return undefined;
  const isTooLate = typeof ttlMs === "number" && Number(escalate.afterMs) >= ttlMs;
  return (
    fieldFault(".escalate", escalate, { afterMs: duration, to: object }, "afterMs", "to") ??
    signersFault(".escalate.to", escalate.to, signers) ??
    (isTooLate ? { path: ".escalate.afterMs", problem: 'must be less than "ttlMs".' } : undefined)
  );
}

/** The first thing that keeps a value from being an approval rule. */
export function approvalRuleFault(value: unknown): RuleFault | undefined {
  if (value === "never" || value === "self" || value === "if-influenced") return undefined;
  if (!isRecord(value)) {
    return { path: "", problem: 'must be "never", "self", "if-influenced", { role }, { people } or { steps }.' };
  }
  if (value.self !== undefined) return fieldFault("", value, self);
  const shared = { ...timing, escalate: object };
  if (value.steps === undefined)
    return signersFault("", value, { ...step, steps, ...shared }) ?? escalationFault(value);
  return (
    fieldFault("", value, { steps, ...shared }) ??
    Array.from(value.steps as unknown[], (each, index) => signersFault(`.steps[${index}]`, each, step)).find(Boolean) ??
    escalationFault(value)
  );
}

/** A rule that a function has returned. `owner` and `field` say whose it is, for the refusal of a wrong one. */
export function checkedRule(value: unknown, owner: string, field: string): ApprovalRule {
  const fault = approvalRuleFault(value);
  if (fault) throw refuse("INTERNAL", `${owner} gave no usable rule: "${field}${fault.path}" ${fault.problem}`);
  return value as ApprovalRule;
}
