import type { Json } from "../model/json.ts";
import { pathBelow } from "./paths.ts";

/** Text that looks like what the runtime puts in the place of a secret or a masked value. */
export interface StandIn {
  text: string;
  path: string;
  /**
   * What tells it from others. A masked value has its own last characters. Every placeholder reads the same, so it is
   * known by the text on either side of it.
   */
  identity: string;
  isPlaceholder: boolean;
}

const contextLength = 16;
const cue = /\[redacted\]|\[masked\]|\*/;
const standIn =
  /\[(?:redacted|masked)\]|\*\.\*\.\*\.\*|[\w.%+-]\*{3}@[A-Za-z\d-]{1,63}|(?<!\*)\*(?:[ .()（）-]{0,2}\*){2,40}(?=[ .()A-Z-]{0,4}\d)(?:[ .()-]{0,2}[A-Zx\d]){1,4}/g;

export function standInsIn(value: Json, path = "", found: StandIn[] = []): StandIn[] {
  if (typeof value === "object" && value !== null) {
    for (const [key, field] of Object.entries(value)) {
      standInsIn(key, path, found);
      standInsIn(field, pathBelow(path, key), found);
    }
  } else if (typeof value === "string" && cue.test(value)) {
    for (const { 0: text, index } of value.matchAll(standIn)) {
      const isPlaceholder = text.startsWith("[");
      const before = value
        .slice(Math.max(0, index - contextLength), index)
        .split("\n")
        .at(-1) as string;
      const after = value.slice(index + text.length, index + text.length + contextLength).split("\n")[0] as string;
      const identity = isPlaceholder ? (before + text + after).trim() : text.replace(/[ .()（）-]/g, "").toLowerCase();
      found.push({ text, path, identity, isPlaceholder });
    }
  }
  return found;
}

/** The identities of the stand-ins in a result: those that the runtime put there, and placeholders that the data had. */
export interface StandIns {
  given: string[];
  literal: string[];
}

export function compareStandIns(before: Json, after: Json): StandIns {
  const own = new Map<string, number>();
  for (const { identity } of before === after ? [] : standInsIn(before))
    own.set(identity, (own.get(identity) ?? 0) + 1);
  const given = new Set<string>();
  const literal = new Set<string>();
  for (const { text, identity, isPlaceholder } of standInsIn(after)) {
    const left = before === after ? 1 : (own.get(identity) ?? 0);
    own.set(identity, left - 1);
    if (left <= 0) given.add(identity).add(isPlaceholder ? text : identity);
    else if (isPlaceholder) literal.add(identity);
  }
  return { given: [...given], literal: [...literal] };
}

/** Whether this is one of those given. Once a placeholder was, only one that some data had of its own may pass. */
export function wasGiven(
  { text, identity, isPlaceholder }: StandIn,
  known: { given: (identity: string) => boolean; literal: (identity: string) => boolean },
): boolean {
  if (known.given(identity)) return true;
  if (isPlaceholder) return known.given(text) && !known.literal(identity);
  // Markdown's bold adds stars in front.
  return identity.startsWith("**") && [1, 2, 3].some((extra) => known.given(identity.slice(extra)));
}
