import type { CallView } from "../core/model/api.ts";
import type { Json } from "../core/model/json.ts";
import type { SearchWord } from "../core/model/store.ts";

const longestWord = 40;
const mostWords = 1000;
/** A result's references are short, and come early. Its prose and long lists would swell the index. */
const longestResultValue = 100;
const mostResultValues = 50;
const longestValue = 4000;

const unspaced = String.raw`[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Hangul}\p{scx=Thai}]`;
const letter = String.raw`[\p{L}\p{N}\p{M}]`;
/** A run of a script that has no spaces between its words, or else a word. */
const runs = new RegExp(`((?:(?=${unspaced})${letter})+)|(?:(?!${unspaced})${letter})+`, "gu");

function folded(text: string): string {
  return text.normalize("NFKC").toLowerCase();
}

function* valuesIn(value: Json | undefined): Generator<string> {
  if (value === undefined || value === null) return;
  if (typeof value !== "object") yield `${value}`;
  else for (const each of Object.values(value)) yield* valuesIn(each);
}

/** What a call can be found by. It comes from the requester's view, so no search can probe for what was removed. */
function textsOf(call: CallView, knownAs: readonly string[]): string[] {
  const { approval } = call;
  const names = [call.tool, ...knownAs, call.conversation, call.runId, approval?.preview.resource];
  const results: string[] = [];
  for (const value of valuesIn(call.output)) {
    if (value.length <= longestResultValue && results.push(value) === mostResultValues) break;
  }
  const given = [
    ...valuesIn([call.arguments, approval?.preview.details ?? null, approval?.preview.wording?.details ?? null]),
  ];
  // The shortest come first, so that a long letter does not use up the words before its order number is reached.
  const values = [...results, ...given].sort((left, right) => left.length - right.length);
  return [...names.filter((name) => name !== undefined), ...values].map((text) => folded(text.slice(0, longestValue)));
}

/** Each character with the next, and the last alone, so that any part of the run can be found. */
function pairsOf(run: string): string[] {
  return [...run].map((character, place, all) => character + (all[place + 1] ?? ""));
}

function shortened(word: string): string {
  return word.length > longestWord ? [...word].slice(0, longestWord).join("") : word;
}

/** The words under which the store indexes a call. "INV2003" is also found as "2003". */
export function wordsOf(call: CallView, knownAs: readonly string[]): string[] {
  const words = new Set<string>();
  for (const text of textsOf(call, knownAs)) {
    for (const [run, isUnspaced] of text.matchAll(runs)) {
      for (const word of isUnspaced ? pairsOf(run) : [run, ...(run.match(/(?<=^\p{L}+)\d{2,}/u) ?? [])]) {
        if (words.add(shortened(word)).size === mostWords) return [...words];
      }
    }
  }
  return [...words];
}

export interface TextSearch {
  /** The index has all of these for any call that should be found. With none, the index can't help. */
  words: SearchWord[];
  matches(call: CallView, knownAs: readonly string[]): boolean;
}

/** Each space-separated part of `text` must be in one of a call's values. Its last word may be only a beginning. */
export function searchFor(text: string): TextSearch {
  const parts = folded(text).split(/\s+/).filter(Boolean);
  const words = parts.flatMap((part) =>
    [...part.matchAll(runs)].flatMap(([run, isUnspaced], place, all): SearchWord[] => {
      if (!isUnspaced) return [{ text: shortened(run), isPrefix: place === all.length - 1 }];
      const pairs = pairsOf(run);
      return pairs.length === 1 ? [{ text: run, isPrefix: true }] : pairs.slice(0, -1).map((pair) => ({ text: pair }));
    }),
  );
  return {
    // A pasted paragraph is narrowed down well enough by its first words.
    words: words.slice(0, 16),
    matches(call, knownAs): boolean {
      const texts = textsOf(call, knownAs);
      return parts.every((part) => texts.some((each) => each.includes(part)));
    },
  };
}
