import { type DisplayNames, type Language, localize, renderMessage, type Told } from "countersign/text";
import type { Person } from "../api/wire.ts";
import { language } from "../shell/preferences.ts";

export function useLanguage(): Language {
  return language.use();
}

/** Gives an error or a note from the runtime in the reader's language. */
export function useMessage(): (told: Told, names?: DisplayNames) => string {
  const reading = useLanguage();
  return (told, names) => renderMessage(told, reading, { names });
}

export function useName(): (person: Person) => string {
  const reading = useLanguage();
  return ({ name, names }) => localize(names ?? name, reading);
}
