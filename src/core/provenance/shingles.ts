import { randomInt } from "node:crypto";

/** Text is compared in overlapping runs of this many letters. */
export const shingleLength = 12;
/** Keeps a hostile text from piling into one slot. It has no bearing on any answer. */
const seed = randomInt(2 ** 31);

/**
 * Words as a string of bytes with nothing between them, so that spacing, punctuation, case and invisible characters
 * hide no copy. A character of an unspaced script says about twice as much as a letter, and counts as two.
 */
export function lettersOf(words: readonly string[]): string {
  return words.join("").replace(/[^\x20-\x7f]/g, (character) => {
    const code = character.charCodeAt(0);
    const low = String.fromCharCode(0x80 | (code & 0x7f));
    return code < 0x0e00 ? low : String.fromCharCode(0x80 | ((code >> 7) & 0x7f)) + low;
  });
}

/** Every run of `shingleLength` letters in a growing text, with the place where it first appeared. */
export class ShingleSet {
  #letters = Buffer.alloc(0);
  /** Open addressing. A slot holds a place plus one. */
  #slots = new Int32Array(0);
  #count = 0;
  length = 0;

  /** A run may start in what was added before, unless `separate`. */
  add(letters: string, separate: boolean): void {
    const from = separate ? this.length : Math.max(0, this.length - shingleLength + 1);
    if (this.length + letters.length + 1 > this.#letters.length) {
      this.#letters = Buffer.concat([this.#letters], 2 * (this.length + letters.length + 1));
    }
    this.length += this.#letters.write(separate ? `\n${letters}` : letters, this.length, "latin1");
    for (let at = separate ? from + 1 : from; at + shingleLength <= this.length; at++) {
      if (this.#count * 2 >= this.#slots.length) this.#grow();
      const slot = this.#slotOf(this.#letters, at);
      if (this.#slots[slot] !== 0) continue;
      this.#slots[slot] = at + 1;
      this.#count++;
    }
  }

  /** Where the run that starts at `at` first appeared, or -1. */
  placeOf(letters: Uint8Array, at: number): number {
    return this.#count === 0 ? -1 : (this.#slots[this.#slotOf(letters, at)] as number) - 1;
  }

  #slotOf(letters: Uint8Array, at: number): number {
    const own = this.#letters;
    const mask = this.#slots.length - 1;
    let hash = seed;
    for (let index = 0; index < shingleLength; index++)
      hash = Math.imul(hash ^ (letters[at + index] as number), 0x01000193);
    for (let slot = (hash ^ (hash >>> 15)) & mask; ; slot = (slot + 1) & mask) {
      const place = (this.#slots[slot] as number) - 1;
      if (place < 0) return slot;
      let same = 0;
      while (same < shingleLength && own[place + same] === letters[at + same]) same++;
      if (same === shingleLength) return slot;
    }
  }

  #grow(): void {
    const old = this.#slots;
    this.#slots = new Int32Array(Math.max(256, old.length * 2));
    for (const entry of old) if (entry !== 0) this.#slots[this.#slotOf(this.#letters, entry - 1)] = entry;
  }
}
