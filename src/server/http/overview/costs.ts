import type { Call } from "../../../core/calls/call.ts";
import type { Store } from "../../../core/store.ts";
import { journalOf } from "../../../quality/trace/conversation-log.ts";

/** For each response that proposed calls, the share of each. A turn's answer is charged to the calls that led to it. */
async function sharesIn(store: Store, stream: string): Promise<Map<string, number>> {
  const shares = new Map<string, number>();
  const lastProposing = new Map<string | undefined, { key: string; calls: number }>();
  for await (const entry of journalOf(store, stream)) {
    if (entry.kind !== "response") continue;
    if (entry.body.calls > 0) lastProposing.set(entry.turn, entry.body);
    const charged = lastProposing.get(entry.turn);
    const cost = entry.body.usage?.cost;
    if (!charged || cost === undefined) continue;
    const name = `${entry.turn} ${charged.key}`;
    shares.set(name, (shares.get(name) ?? 0) + cost / charged.calls);
  }
  return shares;
}

/** What the model's responses cost, shared among their calls. It reads each conversation once. */
export function costReader(store: Store): (call: Call) => Promise<number | undefined> {
  const byStream = new Map<string, Map<string, number>>();
  return async ({ stream, turnKey, response, providerCallId }) => {
    if (providerCallId === undefined) return undefined;
    const shares = byStream.get(stream) ?? (await sharesIn(store, stream));
    byStream.set(stream, shares);
    return shares.get(`${turnKey} ${response}`);
  };
}
