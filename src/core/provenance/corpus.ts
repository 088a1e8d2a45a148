import { numbersIn } from "./numbers.ts";
import { lettersOf, ShingleSet, shingleLength } from "./shingles.ts";
import { excerptAround, type Sighting, type Source } from "./sighting.ts";
import { wordsOf } from "./tokens.ts";

/** Long texts are kept in pieces, so that making an excerpt never reads much. */
interface Piece {
  source: Source;
  text: string;
  from: number;
  to: number;
  firstLetter: number;
}

/** A stretch of a value that also appears in the corpus. */
export interface Copy {
  letters: number;
  sighting(): Sighting;
}

const pieceCharacters = 512;
const piecesPerWord = 4;

/** Text in which a value, or a stretch of one, can be found in time that depends on the value alone. */
export class Corpus {
  /** Nothing is indexed until something is looked up. */
  #waiting: { source: Source; text: string }[] = [];
  readonly #pieces: Piece[] = [];
  readonly #shingles = new ShingleSet();
  /** The latest pieces with each word, for values that are shorter than a shingle. */
  readonly #byWord = new Map<string, Piece[]>();

  add(source: Source, text: string): void {
    this.#waiting.push({ source, text });
  }

  /** Where all of a value appears, however it is spaced or punctuated. */
  find(value: string): Sighting | undefined {
    this.#index();
    const words = wordsOf(value);
    const letters = lettersOf(words);
    if (letters.length >= shingleLength) {
      const bytes = Buffer.from(letters, "latin1");
      const count = bytes.length - shingleLength + 1;
      for (let at = 0; at < count; at++) if (this.#shingles.placeOf(bytes, at) < 0) return undefined;
      return this.#sightingOf(bytes, 0, count);
    }
    const wanted = ` ${words.join(" ")} `;
    for (const piece of new Set(words.flatMap((word) => this.#byWord.get(word) ?? []))) {
      const text = piece.text.slice(piece.from, piece.to);
      if (!` ${wordsOf(text).join(" ")} `.includes(wanted) && !numbersIn(text).includes(value)) continue;
      const exact = text.toLowerCase().indexOf(value.toLowerCase());
      const at = exact >= 0 ? exact : Math.max(0, text.toLowerCase().indexOf(words[0] as string));
      return { source: piece.source, excerpt: excerptAround(piece.text, piece.from + at, value.length) };
    }
    return undefined;
  }

  /** The longest stretch of a value whose every shingle is here, and not in `except`. */
  longestCopy(value: string, except?: Corpus): Copy | undefined {
    this.#index();
    if (this.#pieces.length === 0) return undefined;
    const letters = Buffer.from(lettersOf(wordsOf(value)), "latin1");
    let [run, longest, longestEnd] = [0, 0, 0];
    for (let at = 0; at + shingleLength <= letters.length; at++) {
      const copied = this.#shingles.placeOf(letters, at) >= 0 && !(except ? except.#has(letters, at) : false);
      run = copied ? run + 1 : 0;
      if (run > longest) [longest, longestEnd] = [run, at];
    }
    if (longest === 0) return undefined;
    return {
      letters: longest + shingleLength - 1,
      sighting: () => this.#sightingOf(letters, longestEnd - longest + 1, longest),
    };
  }

  #has(letters: Uint8Array, at: number): boolean {
    this.#index();
    return this.#shingles.placeOf(letters, at) >= 0;
  }

  /** The shingle that entered the corpus last is the most particular: the others may be common to several texts. */
  #sightingOf(letters: Uint8Array, start: number, count: number): Sighting {
    let [place, offset] = [-1, 0];
    for (let index = 0; index < count; index++) {
      const each = this.#shingles.placeOf(letters, start + index);
      if (each > place) [place, offset] = [each, index];
    }
    const piece = this.#pieceAt(place);
    const wanted = place - Math.min(offset, 60) - piece.firstLetter;
    let [at, end] = [piece.from, piece.to];
    while (end - at > 4) {
      const middle = (at + end) >> 1;
      if (lettersOf(wordsOf(piece.text.slice(piece.from, middle))).length < wanted) at = middle;
      else end = middle;
    }
    return { source: piece.source, excerpt: excerptAround(piece.text, at, count + shingleLength + 8) };
  }

  #pieceAt(place: number): Piece {
    let [low, high] = [0, this.#pieces.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if ((this.#pieces[middle] as Piece).firstLetter <= place) low = middle;
      else high = middle - 1;
    }
    return this.#pieces[low] as Piece;
  }

  #index(): void {
    if (this.#waiting.length === 0) return;
    for (const { source, text } of this.#waiting) {
      for (let from = 0, to = 0; from < text.length; from = to) {
        const limit = from + pieceCharacters;
        to = limit >= text.length ? text.length : limit + Math.max(0, text.slice(limit, limit + 64).search(/[\s，。]/));
        this.#addPiece({ source, text, from, to, firstLetter: this.#shingles.length });
      }
    }
    this.#waiting = [];
  }

  #addPiece(piece: Piece): void {
    const text = piece.text.slice(piece.from, piece.to);
    const words = wordsOf(text);
    this.#pieces.push(piece);
    this.#shingles.add(lettersOf(words), piece.from === 0);
    for (const word of [...words, ...numbersIn(text)]) {
      if (word.length >= shingleLength) continue;
      const pieces = this.#byWord.get(word);
      if (!pieces) this.#byWord.set(word, [piece]);
      else if (pieces.at(-1) !== piece && pieces.push(piece) > piecesPerWord) pieces.shift();
    }
  }
}
