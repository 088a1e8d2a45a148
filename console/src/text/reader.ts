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

/** Names people by their ids. One who is not among `people` is shown by their id. */
export function useNames(people: readonly Person[] = []): (id: string) => string {
  const nameOf = useName();
  return (id) => nameOf(people.find((person) => person.id === id) ?? { id, name: id });
}
