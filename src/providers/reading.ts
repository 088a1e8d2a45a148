import { hash } from "node:crypto";
import type { Stop } from "../core/model/codec.ts";
import { isRecord } from "../core/model/json.ts";
import { parseExact } from "../core/model/numbers.ts";

/** A piece of a provider's JSON. Compatible servers add to and stray from every published type. */
// biome-ignore lint/suspicious/noExplicitAny: fields are checked where they are used
export type Wire = Record<string, any>;

/** A client's stream, or its events collected in an array. */
export type Events<Event> = AsyncIterable<Event> | Iterable<Event>;

export function isStream(response: unknown): response is Events<Wire> {
  return (
    typeof response === "object" &&
    response !== null &&
    (Symbol.asyncIterator in response || Symbol.iterator in response)
  );
}

export function wrongFormat(codec: string, expected: string, got: unknown): TypeError {
  const hint = got instanceof Promise ? "Await the request first." : "Is it the right codec for this request?";
  return new TypeError(`${codec} expected ${expected}, or the client's stream of events. ${hint}`);
}

export function textOf(value: unknown): string {
  return typeof value === "string" ? value : "";
}

export function countOf(value: unknown): number {
  return typeof value === "number" && value > 0 ? value : 0;
}

/** The field of `Usage` for tokens written to the cache, where there were any. */
export function cacheWrites(count: unknown): { cacheWriteTokens?: number } {
  return countOf(count) > 0 ? { cacheWriteTokens: countOf(count) } : {};
}

/** The field of `Reading` for a stop reason that Anthropic and GLM share. */
export function windowFull(stopReason: unknown): { windowFull?: true } {
  return stopReason === "model_context_window_exceeded" ? { windowFull: true } : {};
}

export function recordsOf(value: unknown): Wire[] {
  return Array.isArray(value) ? value.filter(isRecord) : [];
}

/** Whether an item or block of this type belongs to a tool that the provider runs. A search for tools reads no one's text. */
export function isProviderTool({ type }: Wire): boolean {
  return /^(?!function_call|tool_search|tool_call|invalid_tool).*(_call|_tool_result|_list_tools)/.test(textOf(type));
}

export function isCutShort(stop: Stop): boolean {
  return stop !== "complete" && stop !== "paused";
}

/**
 * Gives each call of one response a distinct id. Only blank and doubled ids change, since some models read their own.
 * A response read twice gets the same replacements, of nine letters and digits, which is all that Mistral accepts.
 */
export function distinctIds(responseId: unknown, ids: readonly unknown[]): string[] {
  const taken = new Set<string>();
  return ids.map((given, position) => {
    let id = textOf(given);
    if (id.trim() === "" || taken.has(id)) id = `c${hash("sha256", `${responseId}/${position}/${id}`).slice(0, 8)}`;
    taken.add(id);
    return id;
  });
}

/** The object that a model's arguments spell, if they spell one that can be sent back. */
export function argumentsObject(given: unknown): Wire | undefined {
  try {
    const value = typeof given === "string" ? parseExact(given) : given;
    // Very deep values parse, but overflow the stack when a client serialises them.
    if (typeof given !== "string" || given.length > 2000) JSON.stringify(value);
    return isRecord(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Arguments as the history keeps them. Servers parse earlier calls, and refuse the request if one is broken. */
export function historyArguments(given: unknown): string {
  const value = argumentsObject(given);
  if (!value) return "{}";
  return typeof given === "string" ? given.toWellFormed() : JSON.stringify(value);
}

/** A proposed name as the history keeps it. Providers refuse a history with a name that no tool could have. */
export function historyName(given: unknown): string {
  return (
    textOf(given)
      .slice(0, 64)
      .replace(/[^\w-]/g, "_") || "unnamed"
  );
}
