import { expect, onTestFinished, test } from "vitest";
import { awaitedPerson, awaitedRole } from "../core/model/awaited.ts";
import type { Call } from "../core/model/call.ts";
import type { Store } from "../core/model/store.ts";
import { advance, sampleCall, settledCall } from "./samples.fixture.ts";

/** An empty store of format 1. */
export interface OldStore {
  connect(): Store;
  run(sql: string): Promise<unknown>;
  /** Writes as a process of that release would, on a connection that it made before the migration. */
  writeAsOldRelease(): Promise<unknown>;
}

function insertOld(call: Call): string {
  const isChange = Number(call.effect === "write");
  return `insert into countersign_calls (id, version, state, created_at, settled_at, tenant, owner, stream, turn_key,
      response, position, tool, is_change, in_doubt, unreported, body)
    values ('${call.id}', 1, '${call.state}', ${call.createdAt}, ${call.settledAt ?? null}, '${call.tenant}',
      '${call.owner}', '1', 't1', '${call.id}', 0, '${call.tool}', ${isChange}, 0, 0, '${JSON.stringify(call)}');`;
}

/** What the migration from format 1 promises, on both databases. */
export function migrationConformance(make: () => Promise<OldStore>): void {
  async function migrated(fields: object[]): Promise<{ old: OldStore; store: Store; calls: Call[] }> {
    const old = await make();
    const calls = fields.map((each, place) => sampleCall({ id: `call_${place}`, ...each }));
    await old.run(calls.map(insertOld).join("\n"));
    const store = old.connect();
    await store.open();
    onTestFinished(() => store.close());
    return { old, store, calls };
  }

  test("stored changes are put in order, also where a clock stepped back, and new ones follow them", async () => {
    const { store, calls } = await migrated([
      {
        createdAt: 100,
        state: "succeeded",
        settledAt: 300,
        resource: "r1",
        arguments: { text: "\u0000 \ud800 \\ud8" },
      },
      { createdAt: 150, state: "succeeded", settledAt: 160, effect: "read" },
      { createdAt: 200, state: "denied", settledAt: 200 },
      { createdAt: 50, state: "succeeded", settledAt: 60, resource: "r1" },
      { createdAt: 400, state: "unknown" },
    ]);
    const orders = [
      { proposed: 1, settled: 6 },
      { proposed: 0 },
      { proposed: 2, settled: 3 },
      { proposed: 4, settled: 5 },
      { proposed: 7 },
    ];
    expect(await store.findCalls({ limit: 9 })).toEqual(
      calls.map((call, place) => ({ ...call, order: orders[place] })),
    );
    const { id } = await settledCall(store, { resource: "r1" });
    expect(await store.changesAfter({ resource: "r1" }, 5, 9)).toMatchObject([{ id: "call_0" }, { id }]);
    expect(await store.changesAfter({ resource: "r1" }, 7, 9)).toMatchObject([{ id }]);
  });

  test("held calls are listed for those who must sign them, until they move on", async () => {
    const approval = { requirements: [{ role: "财务", count: 2 }, { count: 1 }] };
    const { store } = await migrated([
      { state: "held", approval, audit: { count: 1, head: "" } },
      { state: "ready", approval },
    ]);
    const awaiting = (key: string): Promise<Call[]> => store.findCalls({ awaiting: [key], limit: 9 });
    expect(await awaiting(awaitedRole("other", "财务"))).toEqual([]);
    expect(await awaiting(awaitedPerson("acme", "alice"))).toMatchObject([{ id: "call_0", approval }]);
    const touched = await advance(store, (await store.calls(["call_0"]))[0] as Call);
    expect(await awaiting(awaitedRole("acme", "财务"))).toHaveLength(1);
    await advance(store, touched, { state: "ready" });
    expect(await awaiting(awaitedRole("acme", "财务"))).toEqual([]);
  });

  test("every stored call is queued for the search index, and a search pages across its blocks", async () => {
    const { old, store, calls } = await migrated([{}, { effect: "read" }]);
    await old.run(`insert into countersign_labels (call_id)
      with recursive counts (count) as (select 1 union all select count + 1 from counts where count < 17000)
      select 'purged' || count from counts;
      delete from countersign_labels where call_id like 'purged%'`);
    calls.push(await settledCall(store));
    await store.archive.commit([{ type: "stale-labels", ids: [calls[2]?.id as string] }]);
    const newest = calls.toReversed().map(({ id }) => ({ id }));
    expect(await store.archive.staleLabels(9)).toMatchObject(newest);
    await store.archive.commit([{ type: "labels", labels: calls.map((call) => ({ call, marks: 1, words: ["pay"] })) }]);
    const words = [{ text: "pa", isPrefix: true }];
    expect(await store.findCalls({ words, limit: 2 })).toMatchObject(newest.slice(0, 2));
    expect(await store.findCalls({ words, cursor: "call_1", limit: 2 })).toMatchObject(newest.slice(2));
  });

  test("a process of the older release that is still running is refused, and told why", async () => {
    const { old } = await migrated([{}]);
    await expect(old.writeAsOldRelease()).rejects.toThrow("upgraded to format 2");
  });
}
