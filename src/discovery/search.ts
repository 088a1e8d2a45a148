import type { JsonSchema } from "../core/model/json.ts";
import type { Scored } from "./best.ts";
import { type Embed, MeaningIndex } from "./meaning-index.ts";
import type { WordIndex } from "./word-index.ts";

export interface Searchable {
  name: string;
  description: string;
  inputSchema: JsonSchema;
}

/** The rest of a longer query is ignored. */
const queryCharacters = 8000;
/** What the nearest meaning is worth, in points of BM25. */
const meaningWeight = 4;
/** How deep into each ranking the fusion looks. */
const fusionDepth = 50;

/** Ranks tools for a request in English or Chinese: by words, and by meaning too when given `embed`. */
export class ToolSearch {
  /** What has changed since the last search. `undefined` is a removal. */
  readonly #changes = new Map<string, Searchable | undefined>();
  readonly #meanings: MeaningIndex | undefined;
  readonly #onError: (error: unknown) => void;
  #words: Promise<WordIndex> | undefined;

  /** When `embed` fails, `onError` is told and the search goes by words alone. */
  constructor(options: { embed?: Embed | undefined; onError?: (error: unknown) => void } = {}) {
    this.#meanings = options.embed && new MeaningIndex(options.embed);
    this.#onError = options.onError ?? (() => {});
  }

  set(tool: Searchable): void {
    this.#changes.set(tool.name, tool);
  }

  remove(name: string): void {
    this.#changes.set(name, undefined);
  }

  /** Indexes now, so that the first search need not. Embedding goes on in the background. */
  async prepare(): Promise<void> {
    await this.#index();
    this.#meanings?.prepare().catch(this.#onError);
  }

  /** Names, best first. Without `embed`, a tool that shares no word with the query is left out. */
  async search(query: string, options: { limit: number; allow: (name: string) => boolean }): Promise<string[]> {
    const { limit, allow } = options;
    const text = query.slice(0, queryCharacters).trim();
    const words = await this.#index();
    if (text === "" || limit < 1) return [];
    if (!this.#meanings) return words.search(text, limit, allow).map(({ name }) => name);

    const depth = Math.max(limit, fusionDepth);
    const byMeaning = await this.#meanings.search(text, depth, allow).catch((error: unknown) => {
      this.#onError(error);
      return [];
    });
    return fuse(margins(words.search(text, depth, allow), depth), margins(byMeaning, depth)).slice(0, limit);
  }

  async #index(): Promise<WordIndex> {
    this.#words ??= import("./word-index.ts").then(({ WordIndex }) => new WordIndex());
    const words = await this.#words;
    for (const [name, tool] of this.#changes) {
      words.remove(name);
      this.#meanings?.remove(name);
      if (!tool) continue;
      words.add(tool);
      this.#meanings?.add(name, `${name}: ${tool.description}`);
    }
    this.#changes.clear();
    return words;
  }
}

/** How far each score is above the last one looked at, which is about what a tool that was not looked at would have. */
function margins(ranking: readonly Scored[], depth: number): Scored[] {
  const floor = ranking[depth - 1]?.score ?? 0;
  return ranking.map(({ name, score }) => ({ name, score: score - floor }));
}

/** Adds scores, not ranks, so a rare word decides and a common one does not. Each model has its own range of cosines. */
function fuse(byWords: Scored[], byMeaning: Scored[]): string[] {
  const scores = new Map(byWords.map(({ name, score }) => [name, score]));
  const nearest = byMeaning[0]?.score || 1;
  for (const { name, score } of byMeaning)
    scores.set(name, (scores.get(name) ?? 0) + (meaningWeight * score) / nearest);
  return [...scores].sort(([, left], [, right]) => right - left).map(([name]) => name);
}
