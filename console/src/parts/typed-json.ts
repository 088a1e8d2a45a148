import { isSafeNumber, parse } from "lossless-json";
import { ApiError } from "../api/client.ts";
import type { Json } from "../api/wire.ts";
import { useText } from "../text/index.ts";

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
