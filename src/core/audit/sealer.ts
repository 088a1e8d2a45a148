import type { ArchiveWrite, Unsealed } from "../model/archive.ts";
import type { Checkpoint, Link, Statement } from "../model/checkpoint.ts";
import type { Store } from "../model/store.ts";
import { nextCheckpoint } from "./checkpoint.ts";

const transactionsPerCheckpoint = 500;

export interface Attestation {
  statement: Statement;
  /** By how much it changes the number of sealed events. */
  addedEvents: number;
  writes: readonly ArchiveWrite[];
}

/** Commits a signed statement with its writes. False if one conflicts, or `last` is no longer the last checkpoint. */
export function attest(
  store: Store,
  secrets: readonly string[],
  now: number,
  last: Checkpoint | undefined,
  { statement, addedEvents, writes }: Attestation,
): Promise<boolean> {
  const checkpoint = nextCheckpoint(last, statement, addedEvents, secrets, now);
  return store.archive.commit([{ type: "checkpoint", checkpoint }, ...writes]);
}

function latestOf(links: readonly Link[]): Link[] {
  const heads = new Map<string, Link>();
  for (const link of links) {
    if (link[1] > (heads.get(link[0])?.[1] ?? -1)) heads.set(link[0], link);
  }
  return [...heads.values()];
}

/**
 * Signs every event that was committed before it began. The writes that `derive` makes from those commits land with
 * the checkpoint, so exactly once. Any number of processes may seal at once.
 */
export async function seal(
  store: Store,
  secrets: readonly string[],
  now: number,
  derive: (pending: readonly Unsealed[]) => Promise<ArchiveWrite[]>,
): Promise<void> {
  // An idle store costs one read, however large its last checkpoint.
  if ((await store.archive.unsealed(0, 1)).length === 0) return;
  for (;;) {
    // Read first: if anyone seals after this, our commit fails, so no tally is counted twice.
    const last = await store.archive.lastCheckpoint();
    const pending = await store.archive.unsealed(0, transactionsPerCheckpoint);
    if (pending.length === 0) return;
    const links = pending.flatMap((each) => each.links);
    const heads = latestOf(links);
    const sealed = await attest(store, secrets, now, last, {
      statement: { type: "sealed", links: heads },
      addedEvents: links.length,
      writes: [
        { type: "sealed", ids: pending.map(({ id }) => id) },
        { type: "stale-labels", ids: heads.map(([chain]) => chain) },
        ...(await derive(pending)),
      ],
    });
    if (sealed && pending.length < transactionsPerCheckpoint) return;
  }
}
