import type { Call } from "../../core/model/call.ts";
import type { Usage } from "../../core/model/codec.ts";
import type { JournalBodies } from "../../core/model/journal.ts";
import type { CallQuery, Entry, Store } from "../../core/model/store.ts";
import { addUsage, noUsage } from "../../runs/record.ts";

export type JournalEntry = {
  [Kind in "turn" | "tools" | "response"]: Entry<JournalBodies[Kind] & { turn?: string }> & { kind: Kind };
}["turn" | "tools" | "response"];

const pageSize = 1000;
const kinds = ["turn", "listing", "tools", "response"];

/** A conversation's turns, tool lists and responses, in order. */
export async function* journalOf(store: Store, stream: string): AsyncGenerator<JournalEntry> {
  let afterSequence: number | undefined;
  for (;;) {
    const page = await store.entries<object>({ stream, afterSequence, kinds, limit: pageSize });
    yield* page.map((entry) =>
      entry.kind === "listing" ? { ...entry, kind: "tools", body: { discovered: [], ...entry.body } } : entry,
    ) as JournalEntry[];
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
  return parts.some(Boolean) ? parts.reduce<Usage>(addUsage, noUsage) : undefined;
}
