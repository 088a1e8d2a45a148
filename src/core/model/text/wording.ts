import type { Json } from "../json.ts";
import { type Localized, localize, type Translations } from "./language.ts";

/** How one field of the arguments or the preview is shown to people. */
export interface FieldWording {
  label?: Localized;
  /** Shows a number as money in this ISO 4217 currency, such as "CNY". */
  currency?: string;
  /** Takes the currency from the field of this name beside it. */
  currencyField?: string;
  /** For money that is counted in a smaller unit: 2 for fen or cents. */
  decimals?: number;
  /** What each of its values is called, such as those of a status. */
  values?: Readonly<Record<string, Localized>>;
}

/** What a tool says to people. The model never reads it, and changing it voids no approval. */
export interface ToolWording {
  /** The tool's name for people. */
  title?: Localized;
  /** Says what a held call will do. `{id}` stands for an argument, and `{preview.amount}` for a field of the preview. */
  heading?: Localized;
  /** A sentence on what the call does, shown first in its preview. It takes the same placeholders. */
  summary?: Localized;
  /** By a field's dotted path without list positions, or by its name alone at any depth. */
  fields?: Readonly<Record<string, FieldWording>>;
}

/** The wording that an approval was issued with. Its digest covers every language. */
export interface PreviewWording extends ToolWording {
  /** The preview's `details` in each language that its `localized` texts have. */
  details?: Readonly<Record<string, Json>>;
}

export const placeholder = /\{([^{}\s]+)\}/g;

// A registered symbol, so that data from a model or a target can never pass for a translation.
const brand = Symbol.for("countersign.localized");

export interface LocalizedText {
  readonly translations: Translations;
  toJSON(): string;
}

/** Marks text in several languages, anywhere in what `preview` returns. As JSON it is the English. */
export function localized(translations: Translations): LocalizedText {
  const text = { translations, toJSON: (): string => localize(translations, "en") };
  return Object.defineProperty(text, brand, { value: true });
}

export function isLocalizedText(value: unknown): value is LocalizedText {
  return typeof value === "object" && value !== null && brand in value;
}
