import type { Json, JsonObject } from "../json.ts";
import { entryOf, type Language, localize } from "./language.ts";
import { catalogues } from "./phrase.ts";
import type { FieldWording, ToolWording } from "./wording.ts";

/** A value as a person reads it. `text` always holds all of it; `items` and `fields` let a page lay it out. */
export interface ShownValue {
  text: string;
  /** "absent" is null or empty, for which `text` is the runtime's word and not the value's. */
  kind: "text" | "number" | "absent" | "list" | "record";
  items?: ShownValue[];
  fields?: ShownField[];
}

export interface ShownField extends ShownValue {
  name: string;
  label: string;
}

/** `expense_id` and `expenseId` both read "Expense id". */
export function inWords(name: string): string {
  const words = name
    .replace(/(\p{Ll}|\d)(\p{Lu})(?=\p{Ll})/gu, (_, end: string, start: string) => `${end} ${start.toLowerCase()}`)
    .replace(/[_-]+/g, " ")
    .trim();
  return words ? words.charAt(0).toUpperCase() + words.slice(1) : JSON.stringify(name);
}

export function wordingAt({ fields }: ToolWording, path: readonly string[]): FieldWording {
  return entryOf(fields, path.join(".")) ?? entryOf(fields, path.at(-1) ?? "") ?? {};
}

/** The tool's label for a field, or else its name in words. `path` has no list positions. */
export function labelOf(wording: ToolWording, path: readonly string[], language: Language): string {
  const { label } = wordingAt(wording, path);
  if (label !== undefined) return localize(label, language);
  const words = inWords(path.at(-1) ?? "");
  return (
    entryOf(catalogues[language].fieldNames, words.toLowerCase()) ??
    words.replace(/\bid$/i, "ID").replace(/ (yuan|fen|cents|ms|seconds|bytes)$/, " ($1)")
  );
}

/** The currency of a value that its tool declares as money. An amount that can't be written exactly has none. */
export function currencyOf(amount: string, field: FieldWording, beside: JsonObject): string | undefined {
  const currency = field.currencyField === undefined ? field.currency : entryOf(beside, field.currencyField);
  const isMoney =
    typeof currency === "string" && /^[a-z]{3}$/i.test(currency) && /^-?\d{1,40}(\.\d{1,10})?$/.test(amount);
  return isMoney ? currency.toUpperCase() : undefined;
}

function moneyOf(amount: string, field: FieldWording, beside: JsonObject, language: Language): string | undefined {
  const currency = currencyOf(amount, field, beside);
  if (!currency) return;
  const options = { style: "currency", currency, maximumFractionDigits: 20, trailingZeroDisplay: "stripIfInteger" };
  const { format } = new Intl.NumberFormat(language, options as Intl.NumberFormatOptions);
  return format(`${amount}e-${field.decimals ?? 0}` as unknown as number);
}

function indented(text: string): string {
  return text.replaceAll("\n", "\n  ");
}

export function recordOf(fields: ShownField[], language: Language): ShownValue {
  const { separator } = catalogues[language].approval;
  const lines = fields.map(({ label, text }) => label + separator + indented(text.includes("\n") ? `\n${text}` : text));
  return { kind: "record", fields, text: lines.join("\n") };
}

/** Any JSON, whole, with the tool's labels, names for values and currencies. */
export function renderValue(value: Json, language: Language, wording: ToolWording = {}): ShownValue {
  const { values: words } = catalogues[language].approval;

  function show(each: Json, path: readonly string[], beside: JsonObject): ShownValue {
    if (each === null) return { kind: "absent", text: words.none };
    if (typeof each !== "object") {
      const field = wordingAt(wording, path);
      const named = entryOf(field.values, String(each));
      if (named !== undefined) return { kind: "text", text: localize(named, language) };
      if (typeof each === "boolean") return { kind: "text", text: each ? words.yes : words.no };
      if (each === "") return { kind: "absent", text: words.empty };
      const money = moneyOf(String(each), field, beside, language);
      return { kind: money || typeof each === "number" ? "number" : "text", text: money ?? String(each) };
    }
    if (Object.keys(each).length === 0) return { kind: "absent", text: words.empty };
    if (Array.isArray(each)) {
      const items = each.map((item) => show(item, path, beside));
      const lines = items.map(({ text }, index) => (items.length > 1 ? `${index + 1}. ${indented(text)}` : text));
      return { kind: "list", items, text: lines.join("\n") };
    }
    const fields = Object.entries(each).map(([name, item]): ShownField => {
      const at = [...path, name];
      return { name, label: labelOf(wording, at, language), ...show(item, at, each) };
    });
    return recordOf(fields, language);
  }

  return show(value, [], {});
}
