import type { Language, Localized } from "./language.ts";

/** One of the runtime's sentences as a code and its values, so that each reader can have it in their language. */
export interface Phrase {
  code: string;
  values?: object;
}

/** A sentence for a person. `message` is the English; older stored calls and a tool's plain text have no `phrase`. */
export interface Told {
  message: string;
  phrase?: Phrase;
}

/** What people, roles and tools are called, by their ids. One that is not listed is shown by its id. */
export interface DisplayNames {
  people?: Readonly<Record<string, Localized>>;
  roles?: Readonly<Record<string, Localized>>;
  tools?: Readonly<Record<string, Localized>>;
}

/** How the ids and times in a sentence are written for one reader. */
export interface Reader {
  language: Language;
  person(id: string): string;
  role(id: string): string;
  tool(name: string): string;
  field(path: string): string;
  time(iso: string): string;
  text(text: Localized): string;
  tell(told: Told): string;
}

/** Where a value was found, as an origin's sentence names it. */
export interface SourceName {
  kind: "prompt" | "document" | "result" | "error" | "host";
  name?: string;
  field?: string;
}
