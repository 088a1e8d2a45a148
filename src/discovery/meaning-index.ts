import { Best, type Scored } from "./best.ts";

/** Gives one vector for each text, in order. */
export type Embed = (texts: string[]) => Promise<number[][]>;

const textsPerRequest = 64;

interface Meaning {
  text: string;
  vector?: Float32Array;
}

/** Ranks by the cosine between the host's embeddings. Each text is embedded once. */
export class MeaningIndex {
  readonly #embed: Embed;
  readonly #meanings = new Map<string, Meaning>();
  #preparing: Promise<void> | undefined;

  constructor(embed: Embed) {
    this.#embed = embed;
  }

  add(name: string, text: string): void {
    this.#meanings.set(name, { text });
  }

  remove(name: string): void {
    this.#meanings.delete(name);
  }

  /** Callers share one pass. After a failure, the next pass starts from the texts that are left. */
  prepare(): Promise<void> {
    this.#preparing ??= this.#embedMissing().finally(() => {
      this.#preparing = undefined;
    });
    return this.#preparing;
  }

  async search(query: string, limit: number, allow: (name: string) => boolean): Promise<readonly Scored[]> {
    const [[wanted]] = await Promise.all([this.#unitVectors([query]), this.prepare()]);
    const best = new Best(limit, allow);
    for (const [name, { vector }] of this.#meanings) {
      const similarity = wanted && vector ? dot(wanted, vector) : 0;
      if (similarity > 0) best.offer(name, similarity);
    }
    return best.ranking();
  }

  async #embedMissing(): Promise<void> {
    const missing = [...this.#meanings.values()].filter(({ vector }) => !vector);
    for (let start = 0; start < missing.length; start += textsPerRequest) {
      const batch = missing.slice(start, start + textsPerRequest);
      const vectors = await this.#unitVectors(batch.map(({ text }) => text));
      for (const [position, meaning] of batch.entries()) meaning.vector = vectors[position];
    }
  }

  async #unitVectors(texts: string[]): Promise<Float32Array[]> {
    const vectors = await this.#embed(texts);
    if (vectors.length !== texts.length) {
      throw new TypeError(`discovery.embed gave ${vectors.length} vectors for ${texts.length} texts.`);
    }
    return vectors.map((numbers) => {
      const vector = Float32Array.from(numbers);
      const length = Math.sqrt(dot(vector, vector)) || 1;
      return vector.map((value) => value / length);
    });
  }
}

function dot(left: Float32Array, right: Float32Array): number {
  if (left.length !== right.length) {
    throw new TypeError(`discovery.embed gave vectors of ${left.length} and of ${right.length} numbers.`);
  }
  let sum = 0;
  for (let index = 0; index < left.length; index++) sum += (left[index] as number) * (right[index] as number);
  return sum;
}
