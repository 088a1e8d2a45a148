import Big from "big.js";
import type { Budget } from "../../model/budget.ts";
import { isRecord } from "../../model/json.ts";
import { approvalRuleFault } from "../../tools/approval-rule.ts";
import { callback, type FieldRule, isPositive, isText, wrongField } from "../../tools/field-rules.ts";
import { nearestName } from "../../tools/nearest.ts";
import { localizedText } from "../../tools/wording.ts";
import { isTimeZone } from "./window.ts";

const longestWindowMs = 10 * 365 * 24 * 60 * 60 * 1000;

/** The exact decimal, or undefined for what is negative or no number. */
export function decimalOf(value: unknown): string | undefined {
  const isNumber = typeof value === "number" && Number.isFinite(value) && value >= 0;
  const isDigits = ["string", "bigint"].includes(typeof value) && /^\d{1,60}(?:\.\d{1,60})?$/.test(String(value));
  // A fraction's 16th digit is only the error of binary arithmetic: 3 * 1.1 gives 3.3000000000000003.
  if (isNumber && value < 1e12) return new Big(value.toPrecision(15)).toFixed();
  return isNumber || isDigits ? new Big(String(value)).toFixed() : undefined;
}

const budgetRules: Record<keyof Budget, FieldRule> = {
  name: ["text", isText],
  title: localizedText,
  amounts: ["an object with a function for each tool", (value) => isRecord(value) && Object.keys(value).length > 0],
  per: callback,
  limit: ["a number, 0 or more", (value) => decimalOf(value) !== undefined],
  window: ["{ day: a time zone } or { ms }", (value) => isRecord(value) && Object.keys(value).length === 1],
  // As a rule, "never" asks nobody, which would lift the limit. Someone who writes it here means the opposite.
  over: ['an approval rule other than "never"; leave it out to refuse what does not fit', (value) => value !== "never"],
};

const windowRules: Record<string, FieldRule> = {
  day: ['an IANA time zone, such as "Asia/Shanghai"', isTimeZone],
  ms: ["a number of milliseconds above 0", (value) => isPositive(value) && (value as number) <= longestWindowMs],
};

function faultIn(budget: Budget, tools: readonly string[] | undefined): [path: string, problem: string] | undefined {
  const wrong = wrongField(budget, budgetRules, ["name", "amounts", "limit", "window"]);
  if (wrong) return [wrong.field, wrong.problem];
  const window = wrongField(budget.window, windowRules, Object.keys(budget.window));
  if (window) return [`window.${window.field}`, window.problem];
  for (const [tool, amount] of Object.entries(budget.amounts)) {
    if (typeof amount !== "function") return [`amounts.${tool}`, "must be a function."];
    if (!tools || tools.includes(tool)) continue;
    const nearest = nearestName(tool, tools);
    return [`amounts.${tool}`, `names no tool${nearest ? `; did you mean "${nearest}"?` : "."}`];
  }
  const over =
    budget.over === undefined || typeof budget.over === "function" ? undefined : approvalRuleFault(budget.over);
  return over && [`over${over.path}`, over.problem];
}

/** The first wrong field of any budget. A misspelt tool would go uncounted, so each must be among `tools`, if given. */
export function budgetFault(
  budgets: readonly Budget[],
  tools?: readonly string[],
): { index: number; path: string; problem: string } | undefined {
  for (const [index, budget] of budgets.entries()) {
    const isTwin = budgets.slice(0, index).some(({ name }) => name === budget?.name);
    const [path, problem] = faultIn(budget, tools) ?? (isTwin ? ["name", "is that of another budget."] : []);
    if (path && problem) return { index, path, problem };
  }
  return undefined;
}
