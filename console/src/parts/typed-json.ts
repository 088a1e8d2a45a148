import { isSafeNumber, parse } from "lossless-json";
import { ApiError } from "../api/client.ts";
import type { Json } from "../api/wire.ts";
import { useText } from "../text/index.ts";

/** The number that was typed, if one was. A Chinese input method may give full-width digits. */
export function digitsIn(text: string): string | undefined {
  const digits = text.normalize("NFKC").trim();
  return /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i.test(digits) ? digits : undefined;
}

/** Digits that a number would spell otherwise, such as the reference 20261231.10. Where no type is known, they are text. */
export function digitsToKeepIn(text: string): string | undefined {
  const digits = digitsIn(text);
  return String(Number(digits)) === digits ? undefined : digits;
}

/** Reads JSON that a person typed into a field. Blank is undefined, and a number that would be rounded keeps its digits. */
export function useTypedJson(): (label: string, text: string) => Json | undefined {
  const t = useText();
  return (label, text) => {
    if (!text.trim()) return undefined;
    try {
      return parse(text, undefined, {
        parseNumber: (digits) => (isSafeNumber(digits) ? Number(digits) : digits),
      }) as Json;
    } catch {
      throw new ApiError({ code: "INVALID_ARGUMENT", message: t.approval.notJson(label) });
    }
  };
}
