import type { Wire } from "../../../providers/reading.ts";
import { hidingThinking, withoutThinking } from "../../../providers/thinking.ts";

/** Keeps reasoning that a model writes into its text out of one step's chunks and parts. The model's history keeps it. */
export class ShownText {
  readonly #write: (chunk: Wire) => void;
  readonly #open = new Map<string, (delta: string) => void>();
  /** What the page has of each text part. */
  readonly #written: string[] = [];

  constructor(write: (chunk: Wire) => void) {
    this.#write = write;
  }

  write(chunk: Wire): void {
    const { type, id, delta } = chunk;
    if (type === "text-start") {
      const position = this.#written.push("") - 1;
      const writeAnswer = (text: string): void => {
        this.#written[position] += text;
        this.#write({ type: "text-delta", id, delta: text });
      };
      this.#open.set(id, hidingThinking(writeAnswer));
    }
    if (type === "text-delta") this.#open.get(id)?.(delta);
    else this.#write(chunk);
  }

  /** The parts to keep of those that the model's own chunks made, and whether the page has just these. */
  settle(given: readonly Wire[]): { parts: Wire[]; isShown: boolean } {
    const parts = given
      .map((part) => (part.type === "text" ? { ...part, text: withoutThinking(part.text) } : part))
      .filter(({ type, text }) => type !== "text" || text !== "");
    const texts = parts.filter(({ type }) => type === "text").map(({ text }) => text);
    return { parts, isShown: JSON.stringify(texts) === JSON.stringify(this.#written) };
  }
}
