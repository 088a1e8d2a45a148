export interface Scored {
  name: string;
  score: number;
}

/** Keeps the highest scores without sorting them all. Ties go by name, so the order of registration never shows. */
export class Best {
  readonly #kept: Scored[] = [];
  readonly #limit: number;
  readonly #allow: (name: string) => boolean;

  constructor(limit: number, allow: (name: string) => boolean) {
    this.#limit = limit;
    this.#allow = allow;
  }

  offer(name: string, score: number): void {
    let place = this.#kept.length;
    for (let above = this.#kept[place - 1]; above; above = this.#kept[place - 1]) {
      if (above.score > score || (above.score === score && above.name < name)) break;
      place -= 1;
    }
    if (place >= this.#limit || !this.#allow(name)) return;
    this.#kept.splice(place, 0, { name, score });
    if (this.#kept.length > this.#limit) this.#kept.pop();
  }

  ranking(): readonly Scored[] {
    return this.#kept;
  }
}
