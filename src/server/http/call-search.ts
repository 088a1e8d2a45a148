import { setImmediate } from "node:timers/promises";
import type { CallFilter, CallView, Decider } from "../../core/model/api.ts";
import { callIdOf } from "../../core/model/ids.ts";
import type { Json } from "../../core/model/json.ts";
import { pageOf } from "./route.ts";
import type { Page } from "./wire.ts";

const batch = 250;
/** Text has no index, so one request reads this many calls and gives a cursor for the rest. */
const mostRead = 10_000;

function folded(text: string): string {
  return text.normalize("NFKC").toLowerCase();
}

function holds(value: Json | undefined, text: string): boolean {
  if (value === undefined || value === null) return false;
  return typeof value === "object"
    ? Object.values(value).some((each) => holds(each, text))
    : folded(`${value}`).includes(text);
}

/** It searches what the reader is shown, so that a search can't probe for a secret that was removed. */
export async function searchCalls(
  reader: Decider,
  { q, ...filter }: CallFilter & { q?: string; limit: number },
): Promise<Page<CallView>> {
  const { limit } = filter;
  if (!q) return pageOf(await reader.calls({ ...filter, limit: limit + 1 }), limit, ({ id }) => id);
  const named = callIdOf(q) && (await reader.inspect(q));
  if (named) return { items: [named] };

  const text = folded(q);
  const items: CallView[] = [];
  let { cursor } = filter;
  for (let read = 0; read < mostRead; read += batch) {
    const calls = await reader.calls({ ...filter, cursor, limit: batch });
    for (const call of calls) {
      if (holds([call.tool, call.principal, call.conversation, call.runId ?? null, call.arguments], text))
        items.push(call);
    }
    if (items.length > limit || calls.length < batch) return pageOf(items, limit, ({ id }) => id);
    cursor = calls.at(-1)?.id;
    await setImmediate();
  }
  return { items, nextCursor: cursor };
}
