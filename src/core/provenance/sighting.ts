import { clip } from "../results/text.ts";

/** Where a piece of text entered the conversation. */
export interface Source {
  kind: "prompt" | "document" | "result" | "error" | "host";
  /** The tool or document. */
  name?: string;
  callId?: string;
  /** The property of the result that held it. */
  field?: string;
}

export interface Sighting {
  source: Source;
  excerpt: string;
}

const contextCharacters = 80;

export function excerptAround(text: string, at: number, length: number): string {
  const earliest = Math.max(0, at - contextCharacters);
  const halfWord = earliest > 0 ? /^\S{0,20}\s/.exec(text.slice(earliest - 1, at))?.[0] : undefined;
  const start = earliest + (halfWord ? halfWord.length - 1 : 0);
  const excerpt = clip(text.slice(start), at - start + Math.min(length, contextCharacters) + contextCharacters);
  return `${start > 0 ? "…" : ""}${excerpt}`.replace(/\s+/g, " ").trim().toWellFormed();
}
