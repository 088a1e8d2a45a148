import { setImmediate } from "node:timers/promises";
import type { Kernel } from "../../core/kernel.ts";
import type { CallFilter, CallView, Decider } from "../../core/model/api.ts";
import { callIdOf } from "../../core/model/ids.ts";
import { periodStartAt } from "../../reporting/buckets.ts";
import { catchUpLabels } from "../../reporting/labelling.ts";
import { namesFinder } from "../../reporting/names.ts";
import { searchFor } from "../../reporting/words.ts";
import { pageOf } from "./route.ts";
import type { Page } from "./wire.ts";

const largestBatch = 250;
/** One request reads at most this many calls, and gives a cursor for the rest. */
const mostRead = 10_000;

/** The index only narrows down the calls that `reader` may list. Each is then tested as the reader sees it. */
export async function searchCalls(
  kernel: Kernel,
  reader: Decider,
  { q, withinMs, ...filter }: CallFilter & { q?: string; withinMs?: number; limit: number },
): Promise<Page<CallView>> {
  const { limit } = filter;
  if (withinMs) filter.from ??= new Date(periodStartAt(kernel.clock.now() + 1 - withinMs));
  if (!q) return pageOf(await reader.calls({ ...filter, limit: limit + 1 }), limit, ({ id }) => id);
  const named = callIdOf(q) && (await reader.inspect(q));
  if (named) return { items: [named] };

  const search = searchFor(q);
  const words = search.words.length > 0 && (await catchUpLabels(kernel)) ? search.words : undefined;
  const namesIn = namesFinder(kernel);
  const items: CallView[] = [];
  let { cursor } = filter;
  for (let read = 0, batch = words ? limit + 1 : largestBatch; read < mostRead; read += batch, batch = largestBatch) {
    const calls = await reader.calls({ ...filter, words, cursor, limit: batch });
    for (const call of calls) if (search.matches(call, await namesIn(call))) items.push(call);
    if (items.length > limit || calls.length < batch) return pageOf(items, limit, ({ id }) => id);
    cursor = calls.at(-1)?.id;
    await setImmediate();
  }
  return { items, nextCursor: cursor };
}
