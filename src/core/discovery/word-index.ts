import { isRecord } from "../json.ts";
import { Best } from "./best.ts";
import type { Searchable } from "./search.ts";
import { forEachTerm } from "./terms.ts";

const saturation = 1.2;
const lengthEffect = 0.75;

interface Document {
  name: string;
  terms: string[];
  length: number;
  score: number;
}

/** BM25. */
export class WordIndex {
  readonly #documents = new Map<string, Document>();
  readonly #postings = new Map<string, Map<Document, number>>();
  #totalLength = 0;

  add(tool: Searchable): void {
    const counts = new Map<string, number>();
    let length = 0;
    const count = (text: string, field: number): void =>
      forEachTerm(text, (term, weight) => {
        counts.set(term, (counts.get(term) ?? 0) + field * weight);
        length += field * weight;
      });
    count(tool.name, 2);
    count(tool.description, 1);
    count(JSON.stringify(isRecord(tool.inputSchema) ? (tool.inputSchema.properties ?? "") : ""), 1);
    const document = { name: tool.name, terms: [...counts.keys()], length, score: 0 };
    this.#documents.set(tool.name, document);
    this.#totalLength += length;
    for (const [term, frequency] of counts) {
      this.#postings.set(term, (this.#postings.get(term) ?? new Map()).set(document, frequency));
    }
  }

  remove(name: string): void {
    const document = this.#documents.get(name);
    if (!document) return;
    this.#documents.delete(name);
    this.#totalLength -= document.length;
    for (const term of document.terms) this.#postings.get(term)?.delete(document);
  }

  search(query: string, limit: number, allow: (name: string) => boolean): string[] {
    const wanted = new Map<string, number>();
    forEachTerm(query, (term, weight) => wanted.set(term, weight));
    const total = this.#documents.size;
    const scores = new Map<Document, number>();
    for (const [term, weight] of wanted) {
      const posting = this.#postings.get(term) ?? new Map<Document, number>();
      const rarity = Math.log(1 + (total - posting.size + 0.5) / (posting.size + 0.5));
      for (const [document, frequency] of posting) {
        const norm = saturation * (1 - lengthEffect + (lengthEffect * document.length * total) / this.#totalLength);
        scores.set(document, (scores.get(document) ?? 0) + (weight * rarity * frequency) / (frequency + norm));
      }
    }
    const best = new Best(limit, allow);
    for (const [{ name }, score] of scores) best.offer(name, score);
    return best.names();
  }
}
