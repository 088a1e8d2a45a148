import { parseExact } from "../../core/model/numbers.ts";

/** The value that the text spells in JSON, or else the text itself. */
export function dataOfText(text: string): unknown {
  try {
    return parseExact(text);
  } catch {
    return text;
  }
}
