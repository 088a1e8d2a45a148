import { setImmediate } from "node:timers/promises";
import type { StreamSummary, Unsealed } from "../model/archive.ts";
import type { AuditEvent } from "../model/audit-event.ts";
import type { Call } from "../model/call.ts";
import type { Checkpoint } from "../model/checkpoint.ts";
import { StoreError } from "../model/errors.ts";
import type { CallQuery, RecordQuery, Store, StoredRecord } from "../model/store.ts";

export const pageSize = 200;
const commitTries = 50;

/** How work that has many pages gives way to other work. */
export interface Pacing {
  /** Ends the work between two pages. */
  signal?: AbortSignal;
  /** Awaited after each full page. */
  rest?: () => Promise<void>;
}

/** Gives the event loop a turn between pages, since an embedded store answers without one. */
async function* pages<Item>(
  read: (last: Item | undefined) => Promise<Item[]>,
  { signal, rest }: Pacing = {},
): AsyncGenerator<Item[]> {
  for (let last: Item | undefined; !signal?.aborted; await setImmediate()) {
    const page = await read(last);
    if (page.length === 0) return;
    last = page.at(-1);
    yield page;
    if (page.length >= pageSize) await rest?.();
  }
}

export function pagesOfCalls(store: Store, query: Omit<CallQuery, "limit">, pacing?: Pacing): AsyncGenerator<Call[]> {
  return pages((last) => store.findCalls({ ...query, cursor: last?.id ?? query.cursor, limit: pageSize }), pacing);
}

export function pagesOfRecords<Body>(
  store: Store,
  query: Omit<RecordQuery, "limit">,
): AsyncGenerator<StoredRecord<Body>[]> {
  return pages((last) => store.findRecords({ ...query, cursor: last?.id ?? query.cursor, limit: pageSize }));
}

/** From the first event of `fromChain`, or of the first chain after it. */
export function pagesOfEvents(store: Store, fromChain = ""): AsyncGenerator<AuditEvent[]> {
  return pages((last) => store.archive.events(last ?? { chain: fromChain, index: -(2 ** 31) }, 5 * pageSize));
}

export function pagesOfUnsealed(store: Store): AsyncGenerator<Unsealed[]> {
  return pages((last) => store.archive.unsealed(last?.id ?? 0, pageSize));
}

export function pagesOfCheckpoints(store: Store, afterNumber = 0): AsyncGenerator<Checkpoint[]> {
  return pages((last) => store.archive.checkpoints(last?.number ?? afterNumber, 50));
}

function pagesOfStreams(store: Store, pacing?: Pacing): AsyncGenerator<StreamSummary[]> {
  return pages((last) => store.archive.streams(last?.stream ?? "", pageSize), pacing);
}

/** Each stream, with those whose names add `_…` to its own. No family is split between pages. */
export async function* pagesOfFamilies(store: Store, pacing?: Pacing): AsyncGenerator<StreamSummary[][]> {
  let last: StreamSummary[] = [];
  for await (const page of pagesOfStreams(store, pacing)) {
    const whole: StreamSummary[][] = [];
    for (const summary of page) {
      if (last[0] && !summary.stream.startsWith(`${last[0].stream}_`)) {
        whole.push(last);
        last = [];
      }
      last.push(summary);
    }
    yield whole;
  }
  if (last.length > 0 && !pacing?.signal?.aborted) yield [last];
}

export async function untilCommitted(tryCommit: () => Promise<boolean>): Promise<void> {
  for (let tries = 0; tries < commitTries; tries++) {
    if (await tryCommit()) return;
  }
  throw new StoreError(`Other processes changed the same records ${commitTries} times in a row. Try again.`);
}
