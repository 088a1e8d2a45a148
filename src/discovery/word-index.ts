import { isRecord } from "../core/model/json.ts";
import { Best, type Scored } from "./best.ts";
import type { Searchable } from "./search.ts";
import { forEachFeature, forEachTerm } from "./terms.ts";

/** BM25's k1 and b. */
const saturation = 1.5;
const lengthEffect = 0.4;
const nameWeight = 2;
const parameterWeight = 0.5;
/** Relative to other parameter text: users say an enum's values aloud. */
const choiceWeight = 3;
const deepestSchema = 12;

/** One number for each field: name, description and parameters. */
type Fields = [number, number, number];

interface Document {
  tool: Searchable;
  lengths: Fields;
}

/** A posting list holds, for each tool with the term, its slot and the term's count in each field. */
const stride = 4;

/** BM25F over a tool's name, description and parameters, with postings in flat arrays so that a search allocates little. */
export class WordIndex {
  readonly #slots = new Map<string, number>();
  readonly #postings = new Map<string, number[]>();
  /** A removed tool leaves a hole, and its postings stay until holes outnumber tools. */
  #documents: (Document | undefined)[] = [];
  #totalLengths: Fields = [0, 0, 0];

  add(tool: Searchable): void {
    const slot = this.#documents.length;
    const lengths: Fields = [0, 0, 0];
    const count = (field: 0 | 1 | 2, term: string, weight: number): void => {
      let posting = this.#postings.get(term);
      if (!posting) {
        posting = [];
        this.#postings.set(term, posting);
      }
      if (posting[posting.length - stride] !== slot) posting.push(slot, 0, 0, 0);
      (posting[posting.length - stride + 1 + field] as number) += weight;
      lengths[field] += 1;
    };
    forEachFeature(tool.name, (term) => count(0, term, 1));
    forEachFeature(tool.description, (term) => count(1, term, 1));
    forEachText(tool.inputSchema, 0, (text, weight) => forEachTerm(text, (term) => count(2, term, weight)));
    this.#documents.push({ tool, lengths });
    this.#slots.set(tool.name, slot);
    this.#tally(lengths, 1);
  }

  remove(name: string): void {
    const slot = this.#slots.get(name);
    if (slot === undefined) return;
    this.#slots.delete(name);
    this.#tally((this.#documents[slot] as Document).lengths, -1);
    this.#documents[slot] = undefined;
    if (this.#documents.length <= 2 * this.#slots.size) return;
    const documents = this.#documents;
    this.#documents = [];
    this.#totalLengths = [0, 0, 0];
    this.#postings.clear();
    for (const document of documents) if (document) this.add(document.tool);
  }

  search(query: string, limit: number, allow: (name: string) => boolean): readonly Scored[] {
    const wanted = new Map<string, number>();
    forEachFeature(query, (term, weight) => wanted.set(term, weight));
    const means = this.#totalLengths.map((total) => total / this.#slots.size || 1) as Fields;
    const scores = new Float64Array(this.#documents.length);
    for (const [term, weight] of wanted) this.#score(this.#postings.get(term) ?? [], weight, means, scores);

    const best = new Best(limit, allow);
    // Whoever types a tool's very name means that tool.
    const named = this.#slots.get(query);
    if (named !== undefined) scores[named] = Number.POSITIVE_INFINITY;
    this.#documents.forEach((document, slot) => {
      if (document && scores[slot]) best.offer(document.tool.name, scores[slot]);
    });
    return best.ranking();
  }

  #score(posting: readonly number[], weight: number, means: Fields, scores: Float64Array): void {
    const documents = this.#documents;
    let holders = 0;
    for (let at = 0; at < posting.length; at += stride) if (documents[posting[at] as number]) holders += 1;
    const worth = weight * Math.log(1 + (this.#slots.size - holders + 0.5) / (holders + 0.5));

    for (let at = 0; at < posting.length; at += stride) {
      const slot = posting[at] as number;
      const lengths = documents[slot]?.lengths;
      if (!lengths) continue;
      const frequency =
        nameWeight * normalised(posting[at + 1] as number, lengths[0], means[0]) +
        normalised(posting[at + 2] as number, lengths[1], means[1]) +
        parameterWeight * normalised(posting[at + 3] as number, lengths[2], means[2]);
      (scores[slot] as number) += (worth * frequency) / (frequency + saturation);
    }
  }

  #tally(lengths: Fields, sign: 1 | -1): void {
    for (const field of [0, 1, 2] as const) this.#totalLengths[field] += sign * lengths[field];
  }
}

function normalised(count: number, length: number, meanLength: number): number {
  return count && count / (1 - lengthEffect + (lengthEffect * length) / meanLength);
}

/** Visits what a schema says in words: the names, descriptions and choices of its parameters, however nested. */
function forEachText(schema: unknown, depth: number, visit: (text: string, weight: number) => void): void {
  if (!isRecord(schema) || depth > deepestSchema) return;
  for (const [keyword, value] of Object.entries(schema)) {
    switch (keyword) {
      case "description":
        if (typeof value === "string") visit(value, 1);
        break;
      case "enum":
      case "const":
        for (const choice of [value].flat()) if (typeof choice === "string") visit(choice, choiceWeight);
        break;
      case "properties":
      case "$defs":
      case "definitions":
        for (const [name, child] of Object.entries(value ?? {})) {
          visit(name, 1);
          forEachText(child, depth + 1, visit);
        }
        break;
      case "items":
      case "prefixItems":
      case "anyOf":
      case "oneOf":
      case "allOf":
        for (const child of [value].flat()) forEachText(child, depth + 1, visit);
    }
  }
}
