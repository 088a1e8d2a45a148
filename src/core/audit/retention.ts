import { isCallerKey } from "../ledger/claims.ts";
import type { ArchiveWrite, StreamSummary } from "../model/archive.ts";
import type { Call } from "../model/call.ts";
import { isOpen } from "../model/states.ts";
import type { Store } from "../model/store.ts";
import { type OpenRuns, openRunsOf } from "./open-runs.ts";
import { type Pacing, pageSize, pagesOfCalls, pagesOfFamilies, untilCommitted } from "./paging.ts";
import { rests } from "./rests.ts";
import { attest } from "./sealer.ts";

export interface Purged {
  calls: number;
  records: number;
  streams: number;
}

/** Whether the runtime or an operator still has something to do for this call. */
export function isLive(call: Call): boolean {
  const undoing = call.compensation?.state === "open";
  return isOpen(call.state) || call.attention !== undefined || call.dueAt !== undefined || undoing;
}

function purgeOf(call: Call): ArchiveWrite {
  // A key that its call had released must not come back as a tombstone. After an edit, the caller's key still
  // points here and speaks for the replacement.
  const holdsKeys = call.state === "succeeded" && call.compensation?.state !== "succeeded";
  const released = (call.keys ?? []).filter((key) => !holdsKeys && !(call.replacedBy && isCallerKey(key)));
  const claims = [...(call.intents ?? []), ...(call.resource ? [call.resource] : []), ...released];
  return { type: "purge-call", call, claims };
}

async function purgeCalls(
  store: Store,
  horizon: number,
  runs: OpenRuns,
  secrets: readonly string[],
  now: number,
  sealPending: () => Promise<void>,
  pacing: Pacing,
): Promise<number> {
  const isExpired = (call: Call): boolean =>
    (call.settledAt ?? call.createdAt) < horizon && !isLive(call) && !runs.needsCall(call);
  let purged = 0;
  for await (const page of pagesOfCalls(store, { createdBefore: horizon }, pacing)) {
    let expired = page.filter(isExpired);
    await untilCommitted(async () => {
      if (expired.length === 0) return true;
      // No checkpoint may name a chain after the one that purges it.
      await sealPending();
      const chains = expired.map(({ id }) => id);
      const done = await attest(store, secrets, now, await store.archive.lastCheckpoint(), {
        statement: { type: "purged", chains },
        addedEvents: -expired.reduce((count, call) => count + call.audit.count, 0),
        writes: expired.map(purgeOf),
      });
      if (!done) expired = (await store.calls(chains)).filter(isExpired);
      return done;
    });
    purged += expired.length;
  }
  return purged;
}

/**
 * A stream goes together with those that are named after it. An agent's history must not outlive its conversation's
 * journal, which holds its prompts and says what in it is untrusted.
 */
async function purgeStreams(store: Store, horizon: number, runs: OpenRuns, pacing: Pacing): Promise<number> {
  async function isIdle(family: readonly StreamSummary[]): Promise<boolean> {
    if (family.some(({ stream, lastAt }) => lastAt >= horizon || runs.needsStream(stream))) return false;
    return (await store.findCalls({ stream: family[0]?.stream, limit: 1 })).length === 0;
  }

  let purged = 0;
  for await (const families of pagesOfFamilies(store, pacing)) {
    const idle: ArchiveWrite[] = [];
    for (const family of families) {
      if (!(await isIdle(family))) continue;
      for (const { stream, lastSequence } of family) idle.push({ type: "purge-stream", stream, lastSequence });
    }
    // A stream that grew meanwhile leaves its page for the next pass.
    if (idle.length > 0 && (await store.archive.commit(idle))) purged += idle.length;
  }
  return purged;
}

export async function deleteRecords(
  store: Store,
  which: { owner: string } | { closedBefore: number },
  { signal, rest }: Pacing = {},
): Promise<number> {
  let records = 0;
  for (let deleted = pageSize; deleted === pageSize && !signal?.aborted; records += deleted) {
    deleted = await store.archive.deleteRecords(which, pageSize);
    if (deleted === pageSize) await rest?.();
  }
  return records;
}

/**
 * Deletes what ended before `horizon`: settled calls with their audit chains, closed records and idle streams.
 * It works in short transactions with rests, and stops between them when `signal` aborts.
 */
export async function purgeEnded(
  store: Store,
  horizon: number,
  secrets: readonly string[],
  now: number,
  sealPending: () => Promise<void>,
  signal?: AbortSignal,
): Promise<Purged> {
  const runs = await openRunsOf(store);
  const pacing = { signal, rest: rests(signal) };
  return {
    calls: await purgeCalls(store, horizon, runs, secrets, now, sealPending, pacing),
    records: await deleteRecords(store, { closedBefore: horizon }, pacing),
    streams: await purgeStreams(store, horizon, runs, pacing),
  };
}
