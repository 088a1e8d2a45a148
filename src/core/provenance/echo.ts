import { numbersIn } from "./numbers.ts";
import { lettersOf, ShingleSet, shingleLength } from "./shingles.ts";
import { tokensOf, wordsOf } from "./tokens.ts";

/** Shorter values, such as small ids, turn up inside dates and amounts by chance. */
const shortestComposed = 4;

/**
 * Text that the model wrote into arguments. A trusted field that only gives it back, whole, tidied, decoded or put
 * together from its pieces, vouches for nothing.
 */
export class Echoes {
  readonly #words = new Set<string>();
  readonly #wholes = new Set<string>();
  readonly #shingles = new ShingleSet();

  add(text: string): void {
    for (const form of new Set([text, ...decodingsOf(text)])) {
      const words = wordsOf(form);
      for (const word of words) this.#words.add(word);
      for (const token of [form, ...tokensOf(form), ...numbersIn(form)]) this.#wholes.add(lettersOf(wordsOf(token)));
      this.#shingles.add(lettersOf(words), true);
    }
  }

  /** `key` is a value as `keyOf` gives it. */
  has(key: string): boolean {
    if (this.#words.size === 0) return false;
    const words = wordsOf(key);
    const letters = lettersOf(words);
    if (this.#wholes.has(letters)) return true;
    if (letters.length < shortestComposed) return false;
    if (words.every((word) => this.#words.has(word))) return true;
    // A link to a host that the model chose, whatever path the tool added.
    const host = /^([^/@ ]+\.[^/@ ]+)\//.exec(key)?.[1];
    if (host && this.#wholes.has(lettersOf(wordsOf(host)))) return true;
    return letters.length >= shingleLength && this.#longestQuote(letters) === letters.length;
  }

  isQuotedIn(text: string): boolean {
    return this.#words.size > 0 && this.#longestQuote(lettersOf(wordsOf(text))) >= 2 * shingleLength;
  }

  #longestQuote(letters: string): number {
    const bytes = Buffer.from(letters, "latin1");
    let [run, longest] = [0, 0];
    for (let at = 0; at + shingleLength <= bytes.length; at++) {
      run = this.#shingles.placeOf(bytes, at) < 0 ? 0 : run + 1;
      longest = Math.max(longest, run);
    }
    return longest === 0 ? 0 : longest + shingleLength - 1;
  }
}

function decodingsOf(text: string): string[] {
  const decodings = [
    text.replace(/(?:%[\da-f]{2})+/gi, (run) => Buffer.from(run.replaceAll("%", ""), "hex").toString()),
  ];
  for (const run of new Set(text.match(/[\w+/-]{8,}/g))) {
    const candidates = [Buffer.from(run, "base64").toString(), Buffer.from(run, "hex").toString()];
    // An ordinary word decodes to bytes that are no text.
    decodings.push(...candidates.filter((decoded) => decoded !== "" && !/(?!\s)[\p{Cc}\ufffd]/u.test(decoded)));
  }
  return decodings;
}
