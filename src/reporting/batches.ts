import Big from "big.js";
import type { Approval } from "../core/model/api.ts";
import { canonicalJson } from "../core/model/digest.ts";
import { isRecord, type Json } from "../core/model/json.ts";
import { currencyOf, inWords, wordingAt } from "../core/model/text/fields.ts";
import type { ToolWording } from "../core/model/text/wording.ts";

export interface Total {
  /** A field's dotted path, or a budget's name. */
  name: string;
  from: "arguments" | "details" | "budget";
  /** An exact decimal. With a `currency`, it is in that currency's main unit, even if the field counts cents. */
  sum: string;
  currency?: string;
}

/** Approvals of one tool that wait for the same people. Each is still decided by its own digest. */
export interface Batch<Item extends Approval = Approval> {
  tool: string;
  approvals: Item[];
  /** Of the declared money and the budgets' charges that every one of them has. */
  totals: Total[];
  /** How many carry a warning, which their approver should read one by one. */
  flagged: number;
}

/** Money whose sum over calls is nothing that anyone pays: a price for one, a limit or a balance. */
const notAdditive = /\b(?:unit price|unit cost|per|rate|limit|balance)\b|单价|限额|余额/i;

/** Only what the tool declares as money. No name says whether a number is an amount, or in what unit. */
function moneyIn(record: Json, wording: ToolWording, within: string[] = []): Omit<Total, "from">[] {
  if (!isRecord(record)) return [];
  return Object.entries(record).flatMap(([name, value]) => {
    const path = [...within, name];
    if (typeof value !== "number" && typeof value !== "string") return moneyIn(value, wording, path);
    const field = wordingAt(wording, path);
    const currency = currencyOf(String(value), field, record);
    if (!currency || path.some((part) => notAdditive.test(inWords(part)))) return [];
    return { name: path.join("."), sum: new Big(`${value}e-${field.decimals ?? 0}`).toFixed(), currency };
  });
}

export function amountsOf({ preview }: Approval): Total[] {
  const declared = (["arguments", "details"] as const).flatMap((from) =>
    moneyIn(preview[from], preview.wording ?? {}).map((money) => ({ ...money, from })),
  );
  const charged = (preview.budgets ?? []).map(({ name, amount }) => ({ name, from: "budget" as const, sum: amount }));
  return [...declared, ...charged];
}

function currenciesOf(approval: Approval): string[] {
  return [...new Set(amountsOf(approval).flatMap(({ currency }) => currency ?? []))].sort();
}

function totalsOf(approvals: readonly Approval[]): Total[] {
  const [first = [], ...others] = approvals.map(amountsOf);
  return first.flatMap((amount) => {
    const isLike = ({ name, from, currency }: Total): boolean =>
      name === amount.name && from === amount.from && currency === amount.currency;
    const rest = others.map((amounts) => amounts.find(isLike)?.sum);
    if (!rest.every((each) => each !== undefined)) return [];
    return { ...amount, sum: rest.reduce((sofar, each) => sofar.plus(each), new Big(amount.sum)).toFixed() };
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
    const key = canonicalJson({ tool, tenant, requirements, step, currencies: currenciesOf(approval) });
    groups.set(key, [...(groups.get(key) ?? []), approval]);
  }
  return [...groups.values()].map((group) => ({
    tool: (group[0] as Item).tool,
    approvals: group,
    totals: totalsOf(group),
    flagged: group.filter(isFlagged).length,
  }));
}
