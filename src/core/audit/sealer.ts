import type { Store } from "../store.ts";
import type { ArchiveWrite, Unsealed } from "./archive.ts";
import { type Link, nextCheckpoint, type Statement } from "./checkpoint.ts";

const transactionsPerCheckpoint = 500;
const checkpointsPerPass = 200;

/** Commits a signed statement with its writes. False if one conflicts, or another process took the number. */
export async function attest(
  store: Store,
  secrets: readonly string[],
  now: number,
  statement: Statement,
  writes: readonly ArchiveWrite[],
): Promise<boolean> {
  const checkpoint = nextCheckpoint(await store.archive.lastCheckpoint(), statement, secrets, now);
  return store.archive.commit([{ type: "checkpoint", checkpoint }, ...writes]);
}

function latestLinks(pending: readonly Unsealed[]): Link[] {
  const heads = new Map<string, Link>();
  for (const { links } of pending) {
    for (const link of links) {
      if (link[1] > (heads.get(link[0])?.[1] ?? -1)) heads.set(link[0], link);
    }
  }
  return [...heads.values()];
}

/** Signs the events that no checkpoint covers yet. Any number of processes may do so at once. */
export async function sealPending(store: Store, secrets: readonly string[], now: number): Promise<void> {
  for (let made = 0; made < checkpointsPerPass; made++) {
    const pending = await store.archive.unsealed(transactionsPerCheckpoint);
    if (pending.length === 0) return;
    const sealed = await attest(store, secrets, now, { type: "sealed", links: latestLinks(pending) }, [
      { type: "sealed", ids: pending.map(({ id }) => id) },
    ]);
    if (sealed && pending.length < transactionsPerCheckpoint) return;
  }
}
