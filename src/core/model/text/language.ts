/** The languages in which the runtime's own words exist. */
export const languages = ["en", "zh-CN"] as const;
export type Language = (typeof languages)[number];

/** One text in several languages, by language tag: `{ en: "Amount", "zh-CN": "金额" }`. */
export type Translations = Readonly<Record<string, string>>;

/** Text that is the same for every reader, or given by language. */
export type Localized = string | Translations;

function isSameLanguage(left: string, right: string): boolean {
  return left.toLowerCase().split("-")[0] === right.toLowerCase().split("-")[0];
}

/** The tag among `tags` that suits a reader of `wanted`: that very one, or else another of the same language. */
export function closestTag<Tag extends string>(tags: readonly Tag[], wanted: string): Tag | undefined {
  return tags.find((tag) => tag === wanted) ?? tags.find((tag) => isSameLanguage(tag, wanted));
}

/** The catalogue for a tag such as "zh" or "en-GB". English where there is none. */
export function languageFor(tag: string | undefined): Language {
  return closestTag(languages, tag ?? "en") ?? "en";
}

/** The text in the reader's language, or else that of no stated language ("und"), the English or the first given. */
export function localize(text: Localized, language: string): string {
  if (typeof text === "string") return text;
  const tags = Object.keys(text);
  return text[closestTag(tags, language) ?? closestTag(tags, "und") ?? closestTag(tags, "en") ?? tags[0] ?? ""] ?? "";
}

export function isLocalized(value: unknown): value is Localized {
  if (typeof value === "string") return value.trim() !== "";
  if (typeof value !== "object" || value === null) return false;
  const entries = Object.entries(value);
  const isTag = (tag: string): boolean => /^[a-z]{2,3}(-[A-Za-z0-9]{2,8})*$/.test(tag);
  return entries.length > 0 && entries.every(([tag, text]) => isTag(tag) && typeof text === "string");
}

/** What an error says that `isLocalized` accepts. */
export const localizedForm = 'text, or text by language such as { en: "…", "zh-CN": "…" }';

/** A lookup by a name that a model may have chosen, so "constructor" finds nothing. */
export function entryOf<Value>(table: Readonly<Record<string, Value>> | undefined, name: string): Value | undefined {
  return table && Object.hasOwn(table, name) ? table[name] : undefined;
}
