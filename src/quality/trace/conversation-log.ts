import type { Call } from "../../core/model/call.ts";
import type { Usage } from "../../core/model/codec.ts";
import type { JournalBodies } from "../../core/model/journal.ts";
import type { CallQuery, Entry, Store } from "../../core/model/store.ts";

export type JournalEntry = {
  [Kind in "turn" | "tools" | "response"]: Entry<JournalBodies[Kind] & { turn?: string }> & { kind: Kind };
}["turn" | "tools" | "response"];

const pageSize = 1000;

/** A conversation's turns, tool lists and responses, in order. */
export async function* journalOf(store: Store, stream: string): AsyncGenerator<JournalEntry> {
  let afterSequence: number | undefined;
  for (;;) {
    const page = await store.entries({ stream, afterSequence, kinds: ["turn", "tools", "response"], limit: pageSize });
    yield* page as JournalEntry[];
    if (page.length < pageSize) return;
    afterSequence = page.at(-1)?.sequence;
  }
}

export async function allCalls(store: Store, query: Omit<CallQuery, "limit" | "cursor">): Promise<Call[]> {
  const calls: Call[] = [];
  for (;;) {
    const page = await store.findCalls({ ...query, cursor: calls.at(-1)?.id, limit: pageSize });
    calls.push(...page);
    if (page.length < pageSize) return calls;
  }
}

/** Nothing, when no part reported any. A cost is given only when some part has one. */
export function totalUsage(parts: readonly (Usage | undefined)[]): Usage | undefined {
  let total: Usage | undefined;
  for (const part of parts) {
    if (!part) continue;
    total ??= { inputTokens: 0, outputTokens: 0 };
    for (const field of ["inputTokens", "outputTokens", "cachedInputTokens", "cost"] as const) {
      const amount = part[field];
      if (amount !== undefined) total[field] = (total[field] ?? 0) + amount;
    }
  }
  return total;
}
