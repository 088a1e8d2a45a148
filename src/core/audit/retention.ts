import type { Call } from "../calls/call.ts";
import { isOpen } from "../calls/states.ts";
import type { Store } from "../store.ts";
import type { ArchiveWrite } from "./archive.ts";
import { pageSize, pagesOfCalls, pagesOfStreams, untilCommitted } from "./paging.ts";
import { attest } from "./sealer.ts";

export interface Purged {
  calls: number;
  records: number;
  streams: number;
}

/** Whether the runtime or an operator still has something to do for this call. */
export function isLive(call: Call): boolean {
  const undoing = call.compensation?.state === "requested" || call.compensation?.state === "open";
  return isOpen(call.state) || call.attention !== undefined || call.dueAt !== undefined || undoing;
}

function purgeOf(call: Call): ArchiveWrite {
  // A key that its call had released must not come back as a tombstone.
  const holdsKeys = call.state === "succeeded" && call.compensation?.state !== "succeeded";
  const claims = [
    ...(call.intents ?? []),
    ...(call.resource ? [call.resource] : []),
    ...(holdsKeys ? [] : (call.keys ?? [])),
  ];
  return { type: "purge-call", call, claims };
}

async function purgeCalls(
  store: Store,
  horizon: number,
  secrets: readonly string[],
  now: number,
  signal?: AbortSignal,
): Promise<number> {
  const isExpired = (call: Call): boolean => !isLive(call) && (call.settledAt ?? call.createdAt) < horizon;
  let purged = 0;
  for await (const page of pagesOfCalls(store, { createdBefore: horizon }, signal)) {
    let expired = page.filter(isExpired);
    await untilCommitted(async () => {
      if (expired.length === 0) return true;
      const chains = expired.map(({ id }) => id);
      if (await attest(store, secrets, now, { type: "purged", chains }, expired.map(purgeOf))) return true;
      expired = (await store.calls(chains)).filter(isExpired);
      return false;
    });
    purged += expired.length;
  }
  return purged;
}

async function purgeStreams(store: Store, horizon: number, signal?: AbortSignal): Promise<number> {
  let purged = 0;
  for await (const page of pagesOfStreams(store, signal)) {
    const idle: ArchiveWrite[] = [];
    for (const { stream, lastAt, lastSequence } of page) {
      if (lastAt >= horizon || (await store.findCalls({ stream, limit: 1 })).length > 0) continue;
      idle.push({ type: "purge-stream", stream, lastSequence });
    }
    // A stream that grew meanwhile leaves its page for the next pass.
    if (idle.length > 0 && (await store.archive.commit(idle))) purged += idle.length;
  }
  return purged;
}

/**
 * Deletes what ended before `horizon`: settled calls with their audit chains, closed records and idle streams.
 * It works in short transactions, and stops between them when `signal` aborts.
 */
export async function purgeBefore(
  store: Store,
  horizon: number,
  secrets: readonly string[],
  now: number,
  signal?: AbortSignal,
): Promise<Purged> {
  const calls = await purgeCalls(store, horizon, secrets, now, signal);
  let records = 0;
  for (let deleted = pageSize; deleted === pageSize && !signal?.aborted; records += deleted) {
    deleted = await store.archive.deleteRecords({ closedBefore: horizon }, pageSize);
  }
  return { calls, records, streams: await purgeStreams(store, horizon, signal) };
}
