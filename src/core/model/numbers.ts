import { compareNumber, isNumber, parse } from "lossless-json";

/*
 * A long number is one that a JavaScript number would round, such as a 64-bit id. Inside the runtime it is the string
 * of its digits, which survives every copy, digest and store. tools/exact-json.ts makes it a number again on the wire.
 */

const mayHoldLongNumber = /(?:^|[\s:,[])-?(?:[\d.]{16}|[\d.]+e[+-]?\d{3})/i;

/** Whether the value is text that spells a JSON number which a JavaScript number would round. */
export function isLongNumber(value: unknown): value is string {
  if (typeof value !== "string" || !isNumber(value)) return false;
  const number = Number(value);
  if (Math.abs(number) > Number.MAX_SAFE_INTEGER && !/e/i.test(value)) return true;
  return !Number.isFinite(number) || compareNumber(value, String(number)) !== 0;
}

/** `JSON.parse`, except that a long number keeps its digits, as a string. */
export function parseExact(text: string): unknown {
  if (!mayHoldLongNumber.test(text)) return JSON.parse(text);
  return parse(text, undefined, {
    parseNumber: (literal) => (isLongNumber(literal) ? literal : Number(literal)),
    onDuplicateKey: ({ newValue }) => newValue,
  });
}

/** The same JSON with its long numbers in quotes, for a parser that is not ours. Text that is not JSON is unchanged. */
export function quoteLongNumbers(text: string): string {
  if (!mayHoldLongNumber.test(text)) return text;
  try {
    return JSON.stringify(parseExact(text));
  } catch {
    return text;
  }
}
