import type { ArchiveWrite } from "../model/archive.ts";
import type { Call, StoredApproval } from "../model/call.ts";
import { ownerOf, type Principal } from "../model/principal.ts";
import type { Store } from "../model/store.ts";
import { pagesOfCalls, pagesOfFamilies, untilCommitted } from "./paging.ts";
import { deleteRecords, isLive, type Purged } from "./retention.ts";
import { attest } from "./sealer.ts";

/** Nothing is erased while the principal has open work, since that work needs its payloads. */
export type Erasure = ({ erased: true } & Purged) | { erased: false; open: string[] };

const mostListed = 20;

function withoutPreview(approval: StoredApproval): StoredApproval {
  const { tool, irreversible } = approval.preview;
  const preview = { tool, arguments: {}, details: null, irreversible, notes: [], origins: [] };
  return {
    ...approval,
    targetDigest: "",
    preview,
    offer: undefined,
    earlier: approval.earlier && withoutPreview(approval.earlier),
  };
}

/** Keeps who called which tool, when, who signed and how it ended, and the claims that stop a repeat. */
function withoutPayloads(call: Call): Call {
  const { approval, error, compensation } = call;
  return {
    ...call,
    version: call.version + 1,
    erased: true,
    arguments: {},
    input: undefined,
    target: undefined,
    provenance: undefined,
    mended: undefined,
    output: undefined,
    files: undefined,
    truncated: undefined,
    withheld: undefined,
    altered: undefined,
    answer: undefined,
    accepted: undefined,
    attempts: call.attempts.map((attempt) => ({ ...attempt, detail: undefined })),
    error: error && { ...error, message: "The details were erased on request.", phrase: undefined, issues: undefined },
    compensation: compensation && { ...compensation, error: undefined },
    charges: call.charges?.map((charge) => ({ ...charge, key: "" })),
    approval: approval && withoutPreview(approval),
  } as Call;
}

async function openWorkOf(store: Store, owner: string): Promise<string[]> {
  const runs = await store.findRecords({ kind: "run", owner, open: true, limit: mostListed });
  const open = runs.map(({ id }) => id);
  for await (const page of pagesOfCalls(store, { owner })) {
    open.push(...page.filter(isLive).map(({ id }) => id));
    if (open.length >= mostListed) break;
  }
  return open.slice(0, mostListed);
}

async function eraseCalls(
  store: Store,
  secrets: readonly string[],
  now: number,
  owner: string,
  by: string,
): Promise<number> {
  let erased = 0;
  for await (const page of pagesOfCalls(store, { owner })) {
    let calls: Call[] = [];
    await untilCommitted(async () => {
      calls = (await store.calls(page.map(({ id }) => id))).filter((call) => !isLive(call));
      const chains = calls.map(({ id, audit }): [string, number] => [id, audit.count]);
      const attested = await attest(store, secrets, now, await store.archive.lastCheckpoint(), {
        statement: { type: "erased", by, chains },
        addedEvents: 0,
        writes: chains.map(([chain, count]) => ({ type: "erase-events", chain, count })),
      });
      return attested && store.commit(calls.map((call) => ({ type: "call", call: withoutPayloads(call) })));
    });
    await store.archive.commit([{ type: "stale-labels", ids: calls.map(({ id }) => id), erase: true }]);
    erased += calls.length;
  }
  return erased;
}

async function eraseStreams(store: Store, owner: string): Promise<number> {
  let erased = 0;
  for await (const families of pagesOfFamilies(store)) {
    const writes = families
      .flat()
      .filter((summary) => summary.owner === owner)
      .map(({ stream }): ArchiveWrite => ({ type: "purge-stream", stream, lastSequence: Number.MAX_SAFE_INTEGER }));
    if (writes.length > 0) await store.archive.commit(writes);
    erased += writes.length;
  }
  return erased;
}

/**
 * Erases one principal's arguments, results, previews, search labels, conversations and runs. The audit chain still verifies, and
 * records that `by` did this. If it is interrupted, running it again finishes the job.
 */
export async function erasePrincipal(
  store: Store,
  secrets: readonly string[],
  now: number,
  principal: Pick<Principal, "id" | "tenant">,
  by: string,
): Promise<Erasure> {
  const owner = ownerOf(principal);
  const open = await openWorkOf(store, owner);
  if (open.length > 0) return { erased: false, open };
  const calls = await eraseCalls(store, secrets, now, owner, by);
  const records = await deleteRecords(store, { owner });
  const streams = await eraseStreams(store, owner);
  await store.archive.scrub();
  return { erased: true, calls, records, streams };
}
