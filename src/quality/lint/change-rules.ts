import type { Rule } from "./rule.ts";
import { actionOf } from "./verbs.ts";

const amountWords = /amount|total|price|cost|fee|cents|yuan|usd|eur\b|金额|总额|价格|费用/i;

/** Whether a field's name says that it is a sum of money. */
function isAmountName(name: string): boolean {
  return amountWords.test(name) && !/limit|balance|(?:\b|_)id$|[a-z]Id$/.test(name.replace(/Limit|Balance/, "limit"));
}

/** Whether a rule's source, in JavaScript or CEL, sets something that is named as money against a bound. */
function comparesAmount(source: string): boolean {
  return source.split(/&&|\|\||[?:;\n]/).some((part) => {
    const isComparison = /(?<![=<>])[<>]=?(?![<>])/.test(part);
    return (
      isComparison &&
      (part.match(/[\p{L}\p{N}_]+/gu) ?? []).some((word) => isAmountName(word) || /^(?:value|sum)$/.test(word))
    );
  });
}

export const changeRules: Record<string, Rule> = {
  "write-unconfirmed": {
    severity: "error",
    why: "A mistaken or hijacked model can make this change with nobody asked.",
    fix: 'Set `approval` to "self", a role or "if-influenced". If the change is low-risk, make it a "draft".',
    checkTool: ({ effect, approval }) =>
      effect === "write" && approval === "never" ? "It is a write that is never confirmed." : undefined,
  },
  "write-unrecoverable": {
    severity: "warning",
    why: "After a timeout or a crash its outcome stays unknown until a person finds out what happened.",
    fix: "Pass `idempotencyKey` to the target and set `idempotent`, or add `reconcile` to ask the target.",
    checkTool: ({ effect, idempotent, reconcile, describedOnly }) =>
      effect === "write" && !describedOnly && !idempotent && !reconcile
        ? "It is a write with neither `idempotent` nor `reconcile`."
        : undefined,
  },
  "change-as-read": {
    severity: "warning",
    why: "A read is retried freely, is never checked for repeats, and is offered at the read-only stage.",
    fix: 'If it changes anything, set `effect` to "draft" or "write". If not, rename it.',
    checkTool: ({ name, effect }) =>
      effect === "read" && (actionOf(name) ?? "read") !== "read" && !/\b(?:run|execute)/.test(name)
        ? "It is declared a read, but its name says that it changes something."
        : undefined,
  },
  "threshold-without-budget": {
    severity: "warning",
    why: "A sum that would need approval can be split into calls that each stay under the threshold.",
    fix: "Count the tool's amount in one of the runtime's `budgets`.",
    checkTool: ({ approval, effect, isBudgeted }) =>
      typeof approval === "function" && effect !== "read" && !isBudgeted && comparesAmount(String(approval))
        ? "Its approval depends on an amount, but no budget counts its calls."
        : undefined,
  },
  "sinks-missing": {
    severity: "warning",
    why: "Without `sinks`, a target that an injected text chose is noticed only if it looks like an address or is copied at length.",
    fix: "List the arguments that choose a destination or target in `sinks`. Write `sinks: []` if there are none.",
    checkTool: ({ approval, sinks }) =>
      approval === "if-influenced" && !sinks ? 'It is "if-influenced", but declares no `sinks`.' : undefined,
  },
};
