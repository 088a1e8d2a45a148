import { setImmediate } from "node:timers/promises";
import type { Kernel } from "../core/kernel.ts";
import type { Labels, StaleLabels } from "../core/model/archive.ts";
import { type NameSource, namesFinder } from "./names.ts";
import { sealPending } from "./sealing.ts";
import { wordsOf } from "./words.ts";

const callsPerTurn = 25;
const callsPerCommit = 250;
/** A search brings this many calls into the index itself. A longer backlog is left to background work. */
const mostAwaited = 2500;

type Source = NameSource & Pick<Kernel, "view">;

/** `stale` was read before the calls are, so the store can tell if one has changed or been erased since. */
async function label(source: Source, stale: readonly StaleLabels[]): Promise<void> {
  const { store } = source;
  const namesIn = namesFinder(source);
  let labels: Labels[] = [];
  for (let start = 0; start < stale.length; start += callsPerTurn) {
    const marksOf = new Map(stale.slice(start, start + callsPerTurn).map(({ id, marks }) => [id, marks]));
    for (const call of await store.calls([...marksOf.keys()])) {
      const view = source.view(call, "owner");
      labels.push({ call, marks: marksOf.get(call.id) as number, words: wordsOf(view, await namesIn(view)) });
    }
    await setImmediate();
    if (labels.length < callsPerCommit && start + callsPerTurn < stale.length) continue;
    await store.archive.commit([{ type: "labels", labels }]);
    labels = [];
  }
}

/** Brings every sealed call into the search index. Any number of processes may do so at once. */
export async function labelBacklog(source: Source, signal?: AbortSignal): Promise<void> {
  while (!signal?.aborted) {
    const stale = await source.store.archive.staleLabels(callsPerCommit);
    await label(source, stale);
    if (stale.length < callsPerCommit) return;
  }
}

/** Only a process that serves searches calls this, so that no other pays for the index. */
export function labelInBackground(kernel: Kernel): void {
  kernel.every(1000, () => labelBacklog(kernel, kernel.closing));
}

/** Resolves true once the index holds every call as it was when this began, or false if too many are missing. */
export async function catchUpLabels(kernel: Kernel): Promise<boolean> {
  await sealPending(kernel.store, kernel.secrets(), kernel.clock.now());
  const stale = await kernel.store.archive.staleLabels(mostAwaited + 1);
  if (stale.length > mostAwaited) return false;
  await label(kernel, stale);
  return true;
}
