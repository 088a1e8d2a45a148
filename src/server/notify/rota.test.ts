import { expect, test, vi } from "vitest";
import { memoryStore } from "../../stores/memory.fixture.ts";
import { noticeId, queued, Rota } from "./rota.ts";

/** "a1" is the first owner of the tenant "a". */
async function rotaOf(counts) {
  const store = memoryStore();
  for (const [owner, count] of Object.entries(counts)) {
    for (let version = 1; version <= count; version++) {
      const id = noticeId({ id: "call_1", version, tenant: owner[0], owner }, "approval");
      await store.commit([
        { type: "record", record: { kind: "n", id, version: 1, owner, state: queued, body: version } },
      ]);
    }
  }
  const rota = new Rota(store, "n");
  async function take(count) {
    const notices = await rota.next(count);
    for (const notice of notices) rota.served(notice);
    await store.commit(notices.map(({ id }) => ({ type: "delete", kind: "n", id, version: 1 })));
    return notices;
  }
  return { take, reads: vi.spyOn(store, "findRecords") };
}

test.each([1, 5, 100])("tenants and then their owners take turns, %i at a time", async (count) => {
  const { take } = await rotaOf({ a1: 20, a2: 20, a3: 20, b1: 20 });
  const all = [];
  for (let some = await take(count); some.length > 0; some = await take(count)) all.push(...some);
  const of = (owner, notices) => notices.filter((each) => each.owner === owner).map(({ body }) => body);
  const owners = ["a1", "a2", "a3", "b1"];
  expect(owners.map((owner) => of(owner, all.slice(0, 30)).length)).toEqual([5, 5, 5, 15]);
  for (const owner of owners) expect(of(owner, all)).toEqual(Array.from({ length: 20 }, (_, n) => n + 1));
});

test("ten times the backlog costs no more reads", async () => {
  const readsFor = async (count) => {
    const { take, reads } = await rotaOf({ a1: count, a2: count, b1: count });
    await take(10);
    return reads.mock.calls.map(([{ limit }]) => limit);
  };
  expect(await readsFor(300)).toEqual(await readsFor(30));
});

test("owners take turns whatever their digests hold, and no notice comes twice", async () => {
  const { take } = await rotaOf({ _a_1: 3, _a_2: 3, __: 3 });
  const notices = await take(20);
  expect(new Set(notices.slice(0, 3).map(({ owner }) => owner)).size).toBe(3);
  expect([notices.length, new Set(notices.map(({ id }) => id)).size]).toEqual([9, 9]);
});
