import { wordsOf } from "./secret-names.ts";
import { matchesIn, type Span } from "./spans.ts";

/** A date or an amount holds the digits of a short secret by chance: 2026 is a PIN, and also part of 2026-12-31. */
export type Quantity = "date" | "amount";

const month = "(?:0?[1-9]|1[0-2])";
const day = String.raw`(?:0?[1-9]|[12]\d|3[01])`;
const year = String.raw`(?:19|20)\d\d`;
const date = `${year}(?:[-/.]${month}(?:[-/.]${day})?|年)|${day}[-/.](?:${day}[-/.])?${year}`;
const time = String.raw`\d\d?:\d\d:\d\d\.\d{1,9}`;
const number = String.raw`(?:\d{1,3}(?:,\d{3}){1,6}|\d{1,18})(?:\.\d{1,9})?`;

const shapes: Record<Quantity, RegExp> = {
  date: new RegExp(String.raw`(?<!\d)(?:${date}|${time})(?:(?<=年)|(?!\d))`, "g"),
  amount: new RegExp(String.raw`(?:[¥￥$€£] ?|(?<!\d[,/]?))${number}(?!\d)(?: ?[元%])?`, "g"),
};

const names: Record<Quantity, RegExp> = {
  date: /(?:^|_)(?:date|time|year)$|(?:日期|时间|年份)$/,
  amount: /(?:^|_)(?:amount|amt|price|total|fee|balance|cents)$|(?:金额|余额|价格|单价)$/,
};

const longestQuantity = 48;

/** Whether a stretch of a field is the quantity that the field is named for, or only a part of one in its text. */
export function isInQuantity(quantity: Quantity, name: string, text: string, { start, end }: Span): boolean {
  if (/^[\d.]{1,24}$/.test(text) && names[quantity].test(wordsOf(name))) return true;
  const from = Math.max(0, start - longestQuantity);
  return matchesIn(text.slice(from, end + longestQuantity), shapes[quantity]).some(
    ({ 0: found, index }) => found.length > end - start && from + index <= start && end <= from + index + found.length,
  );
}
