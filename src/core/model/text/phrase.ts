import { type Catalogue, english } from "./en.ts";
import { entryOf, type Language, type Localized, localize } from "./language.ts";
import type { DisplayNames, Phrase, Reader, Told } from "./reader.ts";
import { chinese } from "./zh-CN.ts";
import { issueInChinese } from "./zh-CN-issues.ts";

export const catalogues: Record<Language, Catalogue> = { en: english, "zh-CN": chinese };

type Phrases = Catalogue["phrases"];
export type PhraseCode = keyof Phrases;
type ValuesOf<Code extends PhraseCode> = Phrases[Code] extends (values: infer Values, read: Reader) => string
  ? [values: Values]
  : [];

export interface ReadingOptions {
  names?: DisplayNames;
  /** An IANA name. Default: that of the machine which renders the text, which each time then names. */
  timeZone?: string;
}

const dayAndMinute = { year: "numeric", month: "short", day: "numeric", hour: "numeric", minute: "2-digit" } as const;

function wordsOf({ code, values = {} }: Phrase, read: Reader): string | undefined {
  const entry: unknown = entryOf(catalogues[read.language].phrases, code);
  return typeof entry === "function" ? entry(values, read) : (entry as string | undefined);
}

export function readerFor(
  language: Language,
  { names = {}, timeZone }: ReadingOptions,
  overrides: Partial<Reader> = {},
): Reader {
  const named = (table: DisplayNames["people"]) => (id: string) => localize(entryOf(table, id) ?? id, language);
  const read: Reader = {
    language,
    person: named(names.people),
    role: named(names.roles),
    tool: named(names.tools),
    field: (path) => path,
    time: (iso) =>
      new Date(iso).toLocaleString(language, {
        ...dayAndMinute,
        timeZone,
        timeZoneName: timeZone ? undefined : "short",
      }),
    text: (text) => localize(text, language),
    // A newer version may have stored a code that this one lacks.
    tell: ({ message, phrase }) => (phrase && wordsOf(phrase, read)) ?? message,
    ...overrides,
  };
  return read;
}

/** A model reads `message` too, and needs ids and times as they are. */
const literally = readerFor("en", {}, { time: (iso) => iso });

/** The `message` that goes with a phrase. */
export function messageOf(phrase: Phrase): string {
  return literally.tell({ message: "", phrase });
}

/** One of the runtime's sentences: its code and values, and the English that follows from them. */
export function say<Code extends PhraseCode>(code: Code, ...[values]: ValuesOf<Code>): Required<Told> {
  const phrase: Phrase = values === undefined ? { code } : { code, values: values as object };
  return { message: messageOf(phrase), phrase };
}

/** Takes what `say` made, or text that a tool or a policy wrote, with all its languages. */
export function toldOf(text: Localized | Told): Told {
  if (typeof text !== "object" || text === null) return { message: text };
  return "message" in text ? (text as Told) : say("own_words", { ...text });
}

/** An error or a note in the reader's language. One without a `phrase` is given as it was written. */
export function renderMessage(told: Told, language: Language, options: ReadingOptions = {}): string {
  return readerFor(language, options).tell(told);
}

/** The message of one of an error's `issues` in the reader's language, if it is a validator's stock sentence. */
export function renderIssue({ message }: { message: string }, language: Language): string {
  return language === "zh-CN" ? issueInChinese(message) : message;
}
