import { ApiError } from "../api/client.ts";
import type { Json } from "../api/wire.ts";
import { useText } from "../text/index.ts";

/** Reads JSON that a person typed into a field. Blank is undefined, and a number that would be rounded is refused. */
export function useTypedJson(): (label: string, text: string) => Json | undefined {
  const t = useText();
  return (label, text) => {
    if (!text.trim()) return undefined;
    try {
      return JSON.parse(text, (_, value) => {
        if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER) throw new RangeError();
        return value;
      });
    } catch (error) {
      const explain = error instanceof RangeError ? t.approval.tooManyDigits : t.approval.notJson;
      throw new ApiError({ code: "INVALID_ARGUMENT", message: explain(label) });
    }
  };
}
