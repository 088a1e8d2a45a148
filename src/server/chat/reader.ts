import type { Kernel } from "../../core/kernel.ts";
import { type Language, languageFor } from "../../core/model/text/index.ts";
import { currentId } from "../auth/persons.ts";
import { principalsOf } from "../http/people.ts";
import type { AppSettings } from "./settings.ts";

/** One entry of an app's `people`. */
export interface Member {
  principal: string;
  user: string;
}

/** A member as they are now. */
export interface Reader extends Member {
  /** The id that they act under, however they sign in. */
  id: string;
  language: Language;
  timeZone: string | undefined;
}

export function membersOf({ people }: AppSettings): Member[] {
  return Object.entries(people).map(([principal, user]) => ({ principal, user }));
}

export async function readerOf(kernel: Kernel, settings: AppSettings, member: Member): Promise<Reader> {
  const id = await currentId(kernel.store, member.principal);
  const { attributes } = await principalsOf(kernel)(id);
  const tag = [attributes?.language, attributes?.locale].find((each) => typeof each === "string") ?? settings.language;
  return { ...member, id, language: languageFor(tag.replace("_", "-")), timeZone: settings.timeZone };
}

export function timeFor({ language, timeZone }: Reader, iso: string): string {
  const day = { month: "short", day: "numeric" } as const;
  const time = { hour: "numeric", minute: "2-digit", timeZone, timeZoneName: "short" } as const;
  return new Date(iso).toLocaleString(language, { ...day, ...time });
}
