import type { SecretRules } from "../model/alteration.ts";

/** What is left of some dotted paths, part of the way down a value. Arrays are stepped through, and `*` is any name. */
export type Rests = readonly (readonly string[])[];

export function restsOf(paths: readonly string[] = []): Rests {
  return paths.map((path) => path.replaceAll("[]", "").split(".").filter(Boolean));
}

export function pathsOf(rules: SecretRules | undefined): { keep: Rests; hide: Rests } {
  return rules === "keep" ? { keep: [[]], hide: [] } : { keep: restsOf(rules?.keep), hide: restsOf(rules?.hide) };
}

/** Whether a path has ended, here or at something that holds this place. */
export function isReached(rests: Rests): boolean {
  return rests.some((rest) => rest.length === 0);
}

export function stepInto(rests: Rests, step: string | number): Rests {
  if (rests.length === 0 || isReached(rests)) return rests;
  const onward = rests.filter(([next]) => next === String(step) || next === "*").map((rest) => rest.slice(1));
  return typeof step === "number" ? [...rests, ...onward] : onward;
}

export function pathBelow(path: string, step: string | number): string {
  return path === "" ? String(step) : `${path}.${step}`;
}

const wordSuffix = ":word";

/**
 * A tool's `trusted` paths. One that ends in `:word` names something that exists in the system, such as a channel, but
 * whose name a third party may have chosen.
 */
export function splitPaths(paths: readonly string[]): { whole: string[]; words: string[] } {
  return {
    whole: paths.filter((path) => !path.endsWith(wordSuffix)),
    words: paths.filter((path) => path.endsWith(wordSuffix)).map((path) => path.slice(0, -wordSuffix.length)),
  };
}
