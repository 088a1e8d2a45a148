import Big from "big.js";
import type { Approval } from "../core/model/api.ts";
import { canonicalJson } from "../core/model/digest.ts";
import { isRecord, type Json } from "../core/model/json.ts";

/** Approvals of one tool that wait for the same people. Each is still decided by its own digest. */
export interface Batch<Item extends Approval = Approval> {
  tool: string;
  approvals: Item[];
  /** Exact sums of the amounts that every one of them has: arguments, fields of the preview, and budgets' charges. */
  totals: { name: string; from: "arguments" | "details" | "budget"; sum: string; currency?: string }[];
  /** How many carry a warning, which their approver should read one by one. */
  flagged: number;
}

const amountWords = /amount|total|price|cost|fee|cents|yuan|usd|eur\b|金额|总额|价格|费用/i;

/** Whether a field's name says that it is a sum of money. Ids and dates are numbers too, and must not be added up. */
export function isAmountName(name: string): boolean {
  return amountWords.test(name) && !/limit|balance|(?:\b|_)id$|[a-z]Id$/.test(name.replace(/Limit|Balance/, "limit"));
}

function fieldsIn(value: Json, prefix = ""): [path: string, value: Json][] {
  if (!isRecord(value)) return [];
  return Object.entries(value).flatMap(([name, field]) =>
    isRecord(field) ? fieldsIn(field, `${prefix}${name}.`) : [[prefix + name, field] as [string, Json]],
  );
}

function currencyOf({ preview }: Approval): string | undefined {
  const fields = [...fieldsIn(preview.arguments), ...fieldsIn(preview.details)];
  const found = fields.find(([path, value]) => /currency|币种/i.test(path) && typeof value === "string");
  return found && String(found[1]);
}

export function amountsOf({ preview }: Approval): Batch["totals"] {
  const named = (["arguments", "details"] as const).flatMap((from) =>
    fieldsIn(preview[from])
      .filter(([path]) => isAmountName(path.split(".").at(-1) ?? ""))
      .filter(([, value]) => typeof value === "number" || /^-?\d{1,60}(?:\.\d{1,60})?$/.test(String(value)))
      .map(([name, value]) => ({ name, from, sum: String(value) })),
  );
  const charged = (preview.budgets ?? []).map(({ name, amount }) => ({ name, from: "budget" as const, sum: amount }));
  return [...named, ...charged];
}

function totalsOf(approvals: readonly Approval[]): Batch["totals"] {
  const [first = [], ...others] = approvals.map(amountsOf);
  const currency = approvals[0] && currencyOf(approvals[0]);
  return first.flatMap(({ name, from, sum }) => {
    const rest = others.map((amounts) => amounts.find((each) => each.name === name && each.from === from)?.sum);
    if (!rest.every((each) => each !== undefined)) return [];
    const total = rest.reduce((sofar, each) => sofar.plus(each), new Big(sum)).toFixed();
    return { name, from, sum: total, ...(from !== "budget" && { currency }) };
  });
}

export function isFlagged({ preview }: Approval): boolean {
  const isRoutine = ({ kind }: { kind: string }): boolean => kind === "policy" || kind === "budget";
  return !preview.notes.every(isRoutine) || (preview.budgets ?? []).some(({ over }) => over);
}

/** Groups like approvals, in the order of each group's first. Those in different currencies are never added together. */
export function batchesOf<Item extends Approval>(approvals: readonly Item[]): Batch<Item>[] {
  const groups = new Map<string, Item[]>();
  for (const approval of approvals) {
    const { tool, tenant, requirements, step } = approval;
    const key = canonicalJson({ tool, tenant, requirements, step, currency: currencyOf(approval) });
    groups.set(key, [...(groups.get(key) ?? []), approval]);
  }
  return [...groups.values()].map((group) => ({
    tool: (group[0] as Item).tool,
    approvals: group,
    totals: totalsOf(group),
    flagged: group.filter(isFlagged).length,
  }));
}
