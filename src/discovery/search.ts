import type { JsonSchema } from "../core/model/json.ts";
import { type Embed, MeaningIndex } from "./meaning-index.ts";
import type { WordIndex } from "./word-index.ts";

export interface Searchable {
  name: string;
  description: string;
  inputSchema: JsonSchema;
}

/** The rest of a longer query is ignored. */
const queryCharacters = 8000;
/** The usual constant of reciprocal rank fusion, and how deep into each ranking the fusion looks. */
const fusionOffset = 60;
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
    if (!this.#meanings) return words.search(text, limit, allow);

    const depth = Math.max(limit, fusionDepth);
    const byMeaning = await this.#meanings.search(text, depth, allow).catch((error: unknown) => {
      this.#onError(error);
      return [];
    });
    return fuse([words.search(text, depth, allow), byMeaning]).slice(0, limit);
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

function fuse(rankings: string[][]): string[] {
  const scores = new Map<string, number>();
  for (const ranking of rankings) {
    for (const [rank, name] of ranking.entries()) scores.set(name, (scores.get(name) ?? 0) + 1 / (fusionOffset + rank));
  }
  return [...scores].sort(([, left], [, right]) => right - left).map(([name]) => name);
}
