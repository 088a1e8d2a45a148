import type { Call } from "../../core/model/call.ts";
import type { Usage } from "../../core/model/codec.ts";
import { nameOf } from "../../core/model/digest.ts";
import type { JournalBodies } from "../../core/model/journal.ts";
import type { CallQuery, Entry, Store } from "../../core/model/store.ts";
import { responseIn } from "../../runs/agents/entries.ts";
import { type LogBodies, pagesOfEntries } from "../../runs/log.ts";
import { addUsage, noUsage } from "../../runs/record.ts";

export type JournalEntry = {
  [Kind in "turn" | "tools" | "response"]: Entry<JournalBodies[Kind] & { turn?: string }> & { kind: Kind };
}["turn" | "tools" | "response"];

const pageSize = 1000;

/** A conversation's turns, tool lists and responses, in order. An agent's responses are not here, but in `responsesIn`. */
export async function* journalOf(store: Store, stream: string): AsyncGenerator<JournalEntry> {
  const kinds = ["turn", "listing", "tools", "response"];
  for await (const page of pagesOfEntries<object>(store, { stream, kinds })) {
    yield* page.map((entry) =>
      entry.kind === "listing" ? { ...entry, kind: "tools", body: { discovered: [], ...entry.body } } : entry,
    ) as JournalEntry[];
  }
}

/** The responses in an agent's log, as the journal would have them. */
export async function* responsesIn(store: Store, log: string): AsyncGenerator<JournalEntry> {
  for await (const page of pagesOfEntries<LogBodies["answer"]>(store, { stream: log, kinds: ["answer"] })) {
    for (const entry of page) {
      const body = responseIn(entry.body);
      if (body) yield { ...entry, kind: "response", turn: nameOf(entry.turn), body };
    }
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
