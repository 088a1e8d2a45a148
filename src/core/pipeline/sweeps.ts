import type { Call } from "../model/call.ts";
import type { StoredRecord } from "../model/store.ts";
import { advance, canAdvance, isDue } from "./advance.ts";
import type { PipelineServices } from "./services.ts";

/** Starts due items, at most `limits.concurrency` at once, and looks again as places come free. */
function sweep<Item extends { id: string }>(
  services: PipelineServices,
  kind: string,
  findDue: (active: number) => AsyncIterable<Item>,
  work: (item: Item) => Promise<void>,
): void {
  const { background, limits, clock } = services;
  let active = 0;
  let hasBacklog = false;
  const run = async (item: Item): Promise<void> => {
    active += 1;
    try {
      await work(item);
    } finally {
      active -= 1;
    }
    if (hasBacklog && active <= limits.concurrency / 2) background.wakeAt(clock.now());
  };
  background.add(async () => {
    hasBacklog = false;
    for await (const item of findDue(active)) {
      hasBacklog = active >= limits.concurrency;
      if (hasBacklog) return;
      background.run(kind + item.id, () => run(item));
    }
  });
}

/** Approved calls, retries, expiry, lapsed leases, reconciliation and compensation. A call is reserved by its id. */
export function sweepCalls(services: PipelineServices): void {
  const { ledger, clock, closing } = services;
  async function* findDue(): AsyncGenerator<Call> {
    for await (const call of ledger.scan({ dueBy: clock.now() })) if (canAdvance(services, call)) yield call;
  }
  sweep(services, "", findDue, async (due) => {
    for (let call = due, version = 0; call.version !== version && isDue(call, clock.now()) && !closing.aborted; ) {
      version = call.version;
      call = await advance(services, call);
    }
  });
}

export function sweepRecords<Body>(
  services: PipelineServices,
  kind: string,
  handle: (record: StoredRecord<Body>) => Promise<void>,
): void {
  const {
    ledger: { store },
    clock,
    limits,
  } = services;
  async function* findDue(active: number): AsyncGenerator<StoredRecord<Body>> {
    yield* await store.findRecords<Body>({ kind, dueBy: clock.now(), limit: 2 * limits.concurrency + active });
  }
  sweep(services, `${kind}:`, findDue, handle);
}
