import { isRecord, type Json } from "../model/json.ts";
import { isLocalized, localize, localizedForm } from "../model/text/language.ts";
import { type FieldWording, type PreviewWording, placeholder, type ToolWording } from "../model/text/wording.ts";
import { toJson } from "../results/normalise.ts";
import { type FieldRule, isText, wrongField } from "./field-rules.ts";

export const localizedText: FieldRule = [localizedForm, isLocalized];

export const localizedTable: FieldRule = [
  `an object whose values are each ${localizedForm}`,
  (value) => isRecord(value) && Object.values(value).every(isLocalized),
];

const fieldWordingRules: Record<keyof FieldWording, FieldRule> = {
  label: localizedText,
  currency: [
    'an ISO 4217 code, such as "CNY"',
    (value) => Intl.supportedValuesOf("currency").includes(value as string),
  ],
  currencyField: ["the name of a field", isText],
  decimals: ["a whole number from 0 to 8", (value) => Number.isInteger(value) && /^[0-8]$/.test(String(value))],
  values: localizedTable,
};

/** The first fault in a tool's wording. `argumentNames` is given where the schema allows no others. */
export function wordingFault(
  { heading, summary, fields = {} }: ToolWording,
  argumentNames: readonly string[] | undefined,
): { field: string; problem: string } | undefined {
  for (const [name, wording] of Object.entries(fields)) {
    if (!isRecord(wording as unknown))
      return { field: `fields.${name}`, problem: "must be an object, such as { label }." };
    const wrong = wrongField(wording, fieldWordingRules, []);
    if (wrong) return { ...wrong, field: `fields.${name}.${wrong.field}` };
  }
  for (const [field, text = ""] of Object.entries({ heading, summary })) {
    const templates = typeof text === "string" ? [text] : Object.values(text);
    for (const [whole, path = ""] of templates.flatMap((template) => [...template.matchAll(placeholder)])) {
      const [first = ""] = path.split(".");
      if (first === "preview" || (argumentNames?.includes(first) ?? true)) continue;
      return { field, problem: `has ${whole}, which is no argument. A field of the preview is {preview.NAME}.` };
    }
  }
  return undefined;
}

/** What `preview` returned as JSON, in English and in each other language that its `localized` texts have. */
export function previewInEachLanguage(shown: unknown): { details: Json; translations?: Record<string, Json> } {
  const tags = new Set<string>();
  const details = toJson(shown, undefined, ({ translations }) => {
    for (const tag of Object.keys(translations)) tags.add(tag);
    return localize(translations, "en");
  });
  tags.delete("en");
  if (tags.size === 0) return { details };
  const inLanguage = (tag: string): Json => toJson(shown, undefined, ({ translations }) => localize(translations, tag));
  return { details, translations: Object.fromEntries([...tags].map((tag) => [tag, inLanguage(tag)])) };
}

/** The wording to sign with a preview. A tool that gives none adds nothing to it. */
export function wordingOf(
  { title, heading, summary, fields }: ToolWording,
  details: Json | undefined,
): PreviewWording | undefined {
  const wording = toJson({ title, heading, summary, fields, details }) as PreviewWording;
  return Object.keys(wording).length > 0 ? wording : undefined;
}
