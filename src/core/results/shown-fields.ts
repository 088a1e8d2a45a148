import { isRecord, type Json } from "../model/json.ts";
import { isJsonText, scalarsIn } from "./json-text.ts";
import { redacted } from "./secrets.ts";
import type { Span } from "./spans.ts";

/** A string, a number or a key of a result, with what the cleaned result shows in its place. */
export interface ShownField {
  /** The nearest property name, or `keyName` for a key. */
  name: string;
  text: string;
  shown: string;
}

export const keyName = "[key]";

/** Lays a result beside its cleaned copy. JSON text is given whole and field by field, since code may parse it. */
export function* shownFields(original: Json, shown: Json | undefined, name = ""): Generator<ShownField> {
  if (shown === undefined) return;
  if (Array.isArray(original)) {
    for (const [index, item] of original.entries())
      yield* shownFields(item, Array.isArray(shown) ? shown[index] : redacted, name);
  } else if (isRecord(original)) {
    for (const [key, field] of Object.entries(original)) {
      if (!isRecord(shown)) yield* shownFields(field, redacted, key);
      else if (Object.hasOwn(shown, key)) {
        yield { name: keyName, text: key, shown: key };
        yield* shownFields(field, shown[key], key);
      }
    }
  } else if (typeof original === "string" || typeof original === "number") {
    const field = { name, text: String(original), shown: String(shown) };
    yield field;
    if (!isJsonText(field.text) || !isJsonText(field.shown)) return;
    const cleaned = fieldsInJsonText(field.shown, name);
    for (const [index, inner] of fieldsInJsonText(field.text, name).entries())
      yield* shownFields(inner.text, cleaned[index]?.text, inner.name);
  }
}

export function fieldsInJsonText(whole: string, outerName: string): (Span & { name: string; text: string })[] {
  return Array.from(scalarsIn(whole), ({ start, end, value, steps, isKey }) => ({
    start,
    end,
    name: isKey ? keyName : (steps.findLast((step) => typeof step === "string") ?? outerName),
    text: typeof value === "string" ? value : whole.slice(start, end),
  }));
}
