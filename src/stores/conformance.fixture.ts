import { afterEach, beforeEach, describe, expect, test } from "vitest";
import type { Call } from "../core/model/call.ts";
import type {
  CallQuery,
  ChangeScope,
  Entry,
  RecordQuery,
  Store,
  StoredCall,
  StoredRecord,
  Write,
} from "../core/model/store.ts";
import { advance, sampleCall, settledCall, step } from "./samples.fixture.ts";

/** Makes an empty store, and gives a way to reach it. Each use of that stands for another process. */
export type StoreMaker = () => Promise<() => Store>;

/** Two open handles on a store that is new for each test. */
export function storesForEachTest(make: StoreMaker): { store: Store; other: Store } {
  const stores = {} as { store: Store; other: Store };
  beforeEach(async () => {
    const connect = await make();
    Object.assign(stores, { store: connect(), other: connect() });
    await Promise.all([stores.store.open(), stores.other.open()]);
  });
  afterEach(() => Promise.all([stores.store.close(), stores.other.close()]));
  return stores;
}

/** Matches the call as a store returns it. */
export const asStored = (call: Call): Call => ({ ...call, order: expect.anything() }) as Call;

const put = (call: Call): Write => ({ type: "call", call });
const claim = (name: string, callId: string, previous?: string): Write => ({ type: "claim", name, callId, previous });
const note = (id: string, version: number, fields: Partial<StoredRecord> = {}): Write => ({
  type: "record",
  record: { kind: "note", id, version, body: { version }, ...fields },
});
const append = (body: unknown, fields: Partial<Entry> = {}): Write => ({
  type: "append",
  entry: { stream: "s", kind: "said", owner: "o", at: 1, body, ...fields },
});

const awkward = `a\u0000b \ud800 '"\\ ?$1 报销 🚕 ${"x".repeat(9000)}`;

/** What `Store` promises. Every store faces it. */
export function storeConformance(make: StoreMaker): void {
  const the = storesForEachTest(make);
  const inTurns = (count: number, work: (store: Store, place: number) => Promise<boolean>): Promise<boolean[]> =>
    Promise.all(Array.from({ length: count }, (_, place) => work(place % 2 ? the.store : the.other, place)));
  const bodies = async (stream = "s"): Promise<unknown[]> =>
    (await the.other.entries({ stream, limit: 5000 })).map(({ body }) => body);

  describe("commits", () => {
    test("a call is inserted once, and each version needs the one before", async () => {
      const call = sampleCall({ dueAt: 1234.5 });
      expect(await the.store.commit([put({ ...call, version: 2 })])).toBe(false);
      expect(await the.store.commit([put(call)])).toBe(true);
      expect(await the.other.commit([put(call)])).toBe(false);
      expect(await the.other.commit([put({ ...call, version: 3 })])).toBe(false);
      expect(await the.other.calls([call.id, "call_none", call.id])).toEqual([asStored(call)]);
      const next = { ...call, version: 2, dueAt: undefined };
      expect(await the.other.commit([put(next)])).toBe(true);
      expect(await the.store.calls([call.id])).toEqual([asStored(next)]);
      expect(await the.store.calls([])).toEqual([]);
    });

    test("one place in a response holds one call", async () => {
      const results = await inTurns(20, (store) => store.commit([put(sampleCall({ response: "r" }))]));
      expect(results.filter(Boolean)).toHaveLength(1);
      expect(await the.store.commit([put(sampleCall({ response: "r", position: 1 }))])).toBe(true);
    });

    test("a claim moves only from the call that it points at", async () => {
      const call = sampleCall();
      expect(await the.store.commit([claim("k", call.id, "call_0")])).toBe(false);
      expect(await the.store.commit([claim("k", "call_0")])).toBe(true);
      expect(await the.store.claims(["k", "none"])).toEqual([{ name: "k", callId: "call_0" }]);
      expect(await the.store.commit([claim("k", call.id)])).toBe(false);
      expect(await the.store.commit([claim("k", call.id, "call_1")])).toBe(false);
      expect(await the.store.commit([put(call), claim("k", call.id, "call_0")])).toBe(true);
      expect(await the.other.claims(["k"])).toEqual([{ name: "k", callId: call.id, call: asStored(call) }]);
    });

    test("records are versioned, and deleted at a version", async () => {
      expect(await the.store.commit([note("a", 1)])).toBe(true);
      expect(await the.store.commit([note("a", 1)])).toBe(false);
      expect(await the.store.commit([note("a", 1, { kind: "other" }), note("a", 2)])).toBe(true);
      expect(await the.store.commit([{ type: "delete", kind: "note", id: "a", version: 1 }])).toBe(false);
      expect(await the.other.record("note", "a")).toEqual({ kind: "note", id: "a", version: 2, body: { version: 2 } });
      expect(await the.store.commit([{ type: "delete", kind: "note", id: "a", version: 2 }])).toBe(true);
      expect(await the.other.record("note", "a")).toBeUndefined();
      expect(await the.other.record("other", "a")).toBeDefined();
    });

    test("versions are read by kind, for those that exist", async () => {
      const call = sampleCall();
      await the.store.commit([{ type: "call", call }, note("a", 1), note("b", 1, { kind: "other" })]);
      await the.store.commit([note("a", 2)]);
      expect(await the.other.versions("note", ["a", "b", call.id])).toEqual([{ id: "a", version: 2 }]);
      expect(await the.other.versions("call", ["a", call.id])).toEqual([{ id: call.id, version: 1 }]);
      expect(await the.other.versions("call", [])).toEqual([]);
    });

    test("a failed condition leaves nothing, and spares the commits beside it", async () => {
      await the.store.commit([claim("taken", "call_0"), note("woken", 1)]);
      const [first, lost, last] = [step(sampleCall()), step(sampleCall()), step(sampleCall())];
      const wake: Write = { type: "wake", waker: { kind: "note", id: "woken" }, at: 5 };
      const results = await Promise.all([
        the.store.commit(first.writes),
        the.store.commit([
          ...lost.writes,
          note("n", 1),
          append("lost", { key: "k" }),
          wake,
          claim("taken", lost.call.id),
        ]),
        the.store.commit([...last.writes, append("kept", { key: "k" })]),
      ]);
      expect(results).toEqual([true, false, true]);
      expect(await the.other.calls([lost.call.id])).toEqual([]);
      expect(await the.other.events(lost.call.id)).toEqual([]);
      expect(await the.other.findRecords({ kind: "note", limit: 9 })).toMatchObject([{ id: "woken", version: 1 }]);
      expect(await bodies()).toEqual(["kept"]);
      const unsealed = await the.other.archive.unsealed(0, 100);
      expect(unsealed.flatMap(({ links }) => links.map(([chain]) => chain)).sort()).toEqual([
        first.call.id,
        last.call.id,
      ]);
      expect(unsealed.flatMap(({ tallies }) => tallies)).toHaveLength(2);
    });

    test("a commit does not lose to one that itself fails", async () => {
      const doomed = the.store.commit([claim("k", "call_1"), note("missing", 2)]);
      expect(await Promise.all([doomed, the.store.commit([claim("k", "call_2")])])).toEqual([false, true]);
    });

    test("of many that race for a claim, one wins", async () => {
      const results = await inTurns(50, (store) => {
        const call = sampleCall({ conversation: String(Math.random()) });
        return store.commit([put(call), claim("k", call.id)]);
      });
      expect(results.filter(Boolean)).toHaveLength(1);
      expect(await the.store.findCalls({ limit: 99 })).toEqual([(await the.store.claims(["k"]))[0]?.call]);
    });

    test("no update is lost when writers take the same rows in opposite orders", async () => {
      await the.store.commit([note("a", 1), note("b", 1)]);
      await inTurns(30, async (store, place) => {
        for (;;) {
          const version = ((await store.record("note", "a"))?.version ?? 0) + 1;
          const writes = [note("a", version), note("b", version), append(version)];
          if (await store.commit(place % 2 ? writes : writes.reverse())) return true;
        }
      });
      expect(await bodies()).toEqual(Array.from({ length: 30 }, (_, place) => place + 2));
    });

    test("a wake-up applies last, bumps the version and ignores what is missing", async () => {
      const call = sampleCall();
      const wake = (kind: string, id: string): Write => ({ type: "wake", waker: { kind, id }, at: 77 });
      const wakes = [
        wake("call", call.id),
        wake("note", "a"),
        wake("note", "a"),
        wake("note", "none"),
        wake("call", "call_0"),
      ];
      expect(await the.store.commit([...wakes, put(call), note("a", 1)])).toBe(true);
      expect(await the.other.findCalls({ dueBy: 77, limit: 9 })).toEqual([
        asStored({ ...call, version: 2, dueAt: 77 }),
      ]);
      expect(await the.other.findRecords({ kind: "note", dueBy: 77, limit: 9 })).toMatchObject([
        { version: 3, dueAt: 77 },
      ]);
      expect(await the.store.commit([put({ ...call, version: 2 })])).toBe(false);
      await inTurns(10, (store) => store.commit([wake("note", "a")]));
      expect(await the.store.record("note", "a")).toMatchObject({ version: 13 });
    });

    test("an event's place in its chain is taken once", async () => {
      const call = await advance(the.store, sampleCall());
      const [event] = step(call, { state: "succeeded" }).writes as [Extract<Write, { type: "event" }>];
      expect(await inTurns(2, (store) => store.commit([event]))).toContain(false);
      expect((await the.other.events(call.id)).at(1)).toEqual(event.event);
    });

    test("any text comes back as it went in, and finds its own rows", async () => {
      const call = sampleCall({ tenant: awkward, tool: awkward, response: awkward, arguments: { awkward } });
      const record = { owner: "o", tenant: awkward, body: awkward };
      const stored = await advance(the.store, call, {}, [
        claim(awkward, call.id),
        note(awkward, 1, record),
        append(awkward, { key: awkward }),
      ]);
      expect(await the.other.findCalls({ tenant: awkward, tool: awkward, limit: 9 })).toEqual([asStored(stored)]);
      expect(await the.other.findCalls({ tenant: "a", limit: 9 })).toEqual([]);
      expect(await the.other.claims([awkward])).toMatchObject([{ name: awkward }]);
      expect(await the.other.record("note", awkward)).toMatchObject(record);
      expect(await bodies()).toEqual([awkward]);
      expect((await the.other.events(call.id))[0]?.payload).toContain("\\u0000");
      expect(await the.other.calls([awkward])).toEqual([]);
    });

    test("what is committed is a copy", async () => {
      const call = sampleCall();
      const committing = the.store.commit([put(call)]);
      call.arguments.cents = 1;
      await committing;
      expect((await the.store.calls([call.id]))[0]?.arguments).toEqual({ cents: 500 });
    });

    test("one large commit and many small ones all land", async () => {
      const large = the.store.commit(Array.from({ length: 700 }, (_, place) => note(`large${place}`, 1)));
      const small = await inTurns(1200, (store, place) => store.commit([note(`small${place}`, 1)]));
      expect([await large, ...small]).not.toContain(false);
      expect(await the.store.findRecords({ kind: "note", limit: 5000 })).toHaveLength(1900);
    });

    test("closing waits for commits, and the store opens again", async () => {
      const committing = the.store.commit([note("a", 1)]);
      await the.store.close();
      expect(await committing).toBe(true);
      await the.store.open();
      expect(await the.store.record("note", "a")).toBeDefined();
    });
  });

  describe("the order of changes", () => {
    const orderOf = async ({ id }: Call) => ((await the.other.calls([id])) as [StoredCall])[0].order;

    test("it follows the commits, whatever the clocks and the written body say", async () => {
      const first = await advance(the.store, { ...sampleCall({ createdAt: 9e12 }), order: { proposed: 999 } } as Call);
      const second = await advance(the.other, sampleCall({ createdAt: 5, state: "denied" }));
      const failed = await advance(the.store, await advance(the.other, first), { state: "failed" });
      const [one, two] = [await orderOf(first), await orderOf(second)];
      const numbers = [0, one.proposed, two.proposed, two.settled, one.settled] as number[];
      expect([...new Set(numbers)].sort((left, right) => left - right)).toEqual(numbers);

      const delivered = await advance(the.other, failed, { unreported: true });
      expect(await orderOf(first)).toEqual(one);
      const third = await advance(the.store, sampleCall());
      expect(await orderOf(third)).toEqual({ proposed: expect.any(Number) });
      await advance(the.other, delivered, { state: "succeeded" });
      expect((await orderOf(first)).proposed).toBe(one.proposed);
      expect((await orderOf(first)).settled).toBeGreaterThan((await orderOf(third)).proposed);
    });

    test("no number is given twice, in a race or after a purge", async () => {
      await inTurns(40, async (store) => Boolean(await settledCall(store)));
      const calls = await the.store.findCalls({ limit: 99 });
      const numbers = calls.flatMap(({ order }) => [order.proposed, order.settled as number]);
      expect(new Set(numbers).size).toBe(80);
      await the.store.archive.commit(calls.map((call) => ({ type: "purge-call", call, claims: [] })));
      expect((await orderOf(await settledCall(the.other))).proposed).toBeGreaterThan(Math.max(...numbers));
    });

    test("later changes are found by owner, tool and resource", async () => {
      const variety: Partial<Call>[] = [
        { resource: "r1" },
        { resource: "r1", effect: "read" },
        { resource: "r1", principal: "bob", state: "denied" },
        { tool: "note", effect: "draft" },
        { resource: "r1" },
        { effect: undefined },
      ];
      const calls: Call[] = [];
      for (const fields of variety) calls.push(await advance(the.store, sampleCall(fields)));
      const [first, read, , draft, moved, late] = calls as [Call, Call, Call, Call, Call, Call];
      await advance(the.other, draft, { resource: "r1", state: "succeeded" });
      await advance(the.other, moved, { resource: "r2" });
      await advance(the.other, late, { effect: "write" });
      const places = async (scope: ChangeScope, after = 0, limit = 9): Promise<number[]> =>
        (await the.other.changesAfter(scope, after, limit)).map(({ id }) => calls.findIndex((call) => call.id === id));
      const { owner } = first;
      expect(await orderOf(read)).toEqual({ proposed: 0 });
      expect(await places({ owner })).toEqual([0, 4, 3, 5]);
      expect(await places({ owner }, (await orderOf(first)).proposed, 2)).toEqual([4, 3]);
      expect(await places({ owner, newestFirst: true }, 0, 2)).toEqual([5, 3]);
      expect(await places({ resource: "r1" })).toEqual([0, 2, 3]);
      expect(await places({ resource: "r1", newestFirst: true }, 0, 1)).toEqual([3]);
      expect(await places({ resource: "r2" })).toEqual([4]);
      expect(await places({ owner, states: ["succeeded", "errored"] }, 0, 1)).toEqual([3]);
      await advance(the.store, first, { state: "succeeded" });
      expect(await places({ resource: "r1" }, (await orderOf(late)).proposed)).toEqual([0]);
    });
  });

  describe("streams", () => {
    test("entries keep their order, and a key is appended once", async () => {
      await Promise.all([
        the.store.commit([append(1, { key: "k", turn: "t" }), append(2, { kind: "other" })]),
        the.store.commit([append("again", { key: "k" }), append(3), append(4, { stream: "z", key: "k" })]),
      ]);
      const [first] = await the.other.entries({ stream: "s", limit: 1 });
      expect(first).toEqual({
        stream: "s",
        sequence: expect.any(Number),
        kind: "said",
        key: "k",
        owner: "o",
        turn: "t",
        at: 1,
        body: 1,
      });
      expect([await bodies(), await bodies("z")]).toEqual([[1, 2, 3], [4]]);
      const later = await the.other.entries({
        stream: "s",
        afterSequence: first?.sequence,
        kinds: ["said", "x"],
        limit: 9,
      });
      expect(later).toMatchObject([{ body: 3 }]);
      expect(await the.other.entries({ stream: "s", keys: ["none", "k"], limit: 9 })).toEqual([first]);
    });

    test("a reader that follows the sequence misses nothing while others write", async () => {
      const writing = inTurns(8, async (store, writer) => {
        for (let count = 0; count < 20; count++) await store.commit([append(`${writer}.${count}`)]);
        return true;
      });
      const seen: Entry[] = [];
      for (let isLast = false, done = false; !isLast; ) {
        isLast = done;
        seen.push(...(await the.store.entries({ stream: "s", afterSequence: seen.at(-1)?.sequence, limit: 999 })));
        done = await Promise.race([writing.then(() => true), new Promise<boolean>((go) => setImmediate(go, false))]);
      }
      expect(seen).toHaveLength(160);
    });
  });

  describe("queries", () => {
    test("calls are found by every condition, alone and together", async () => {
      const error = { code: "FORBIDDEN", message: "No.", retryable: false, traceId: "" } as const;
      const variety: Partial<Call>[] = [
        { state: "succeeded", effect: "read", tool: "look", resource: "r1" },
        { state: "held", resource: "r1", dueAt: 50, unreported: true, turnKey: "t2", response: "r" },
        { state: "unknown", doubt: { since: 1, asks: 0 }, attention: "unknown", dueAt: 49 },
        { state: "denied", error, principal: "bob" },
        { state: "succeeded", tenant: "", effect: "draft" },
        { state: "held", conversation: "c2", tool: "mail", dueAt: 60 },
      ];
      const hourMs = 3_600_000;
      const calls = variety.map((fields, place) => sampleCall({ createdAt: (place + 1) * hourMs, ...fields }));
      await the.store.commit(calls.map(put));
      const { owner, stream } = calls[0] as Call;
      const cases: [Partial<CallQuery>, number[]][] = [
        [{}, [0, 1, 2, 3, 4, 5]],
        [{ order: "newest", limit: 2 }, [5, 4]],
        [{ cursor: calls[3]?.id }, [4, 5]],
        [{ cursor: calls[2]?.id, order: "newest", stream }, [1, 0]],
        [{ tenant: "" }, [4]],
        [{ owner }, [0, 1, 2, 5]],
        [{ stream }, [0, 1, 2]],
        [{ stream, turnKey: "t1" }, [0, 2]],
        [{ stream, turnKey: "t2", response: "r" }, [1]],
        [{ stream, states: ["held", "succeeded"], changesOnly: true }, [1]],
        [{ tool: "look", tenant: "acme" }, [0]],
        [{ states: [] }, []],
        [{ states: ["succeeded"] }, [0, 4]],
        [{ states: ["held", "succeeded", "held"], order: "newest", limit: 3 }, [5, 4, 1]],
        [{ code: "FORBIDDEN" }, [3]],
        [{ changesOnly: true, limit: 4 }, [1, 2, 3, 4]],
        [{ openOn: "r1" }, [1]],
        [{ inDoubt: true, owner, tool: "pay" }, [2]],
        [{ needsAttention: true }, [2]],
        [{ unreported: true, stream }, [1]],
        [{ dueBy: 49.5 }, [2]],
        [{ dueBy: 60, order: "due" }, [2, 1, 5]],
        [{ dueBy: 60, order: "due", limit: 1 }, [2]],
        [{ dueBy: 51.5, states: ["unknown"] }, [2]],
        [{ createdFrom: 2 * hourMs, createdBefore: 5 * hourMs }, [1, 2, 3]],
        [{ createdFrom: 2 * hourMs, stream }, [1, 2]],
      ];
      const found = await Promise.all(cases.map(([query]) => the.other.findCalls({ limit: 99, ...query })));
      const places = found.map((page) => page.map(({ id }) => calls.findIndex((call) => call.id === id)));
      expect(cases.map(([query], place) => [query, places[place]])).toEqual(cases);
    });

    test("a call is listed for those whom it awaits, while it is held", async () => {
      const calls: Call[] = [];
      for (const awaited of [["a"], ["a", "b", "a"], [awkward], undefined]) {
        calls.push(await advance(the.store, sampleCall({ state: "held", awaited })));
      }
      const places = async (awaiting: string[], query: Partial<CallQuery> = {}): Promise<number[]> =>
        (await the.other.findCalls({ awaiting, limit: 9, ...query })).map(({ id }) =>
          calls.findIndex((call) => call.id === id),
        );
      const [first, second, third, fourth] = calls as [Call, Call, Call, Call];
      expect(await places(["a", "b", awkward])).toEqual([0, 1, 2]);
      expect(await places(["a", "b", awkward], { order: "newest", cursor: third.id, limit: 1 })).toEqual([1]);
      expect(await places(["a", "b", ...Array.from({ length: 600 }, (_, place) => `${place}`)])).toEqual([0, 1]);
      expect([await places([]), await places(["a"], { tool: "other" })]).toEqual([[], []]);
      await advance(the.store, first, { state: "ready" });
      await advance(the.store, second, { awaited: ["b", "c"] });
      await advance(the.store, fourth, { awaited: ["c"] });
      expect([await places(["a"]), await places(["b"]), await places(["c"])]).toEqual([[], [1], [1, 3]]);
    });

    test("records are found by label and by due time, and ids sort by their bytes", async () => {
      await the.store.commit([
        note("B", 1, { owner: "o", tenant: "t", state: "open", dueAt: 9 }),
        note("_", 1, { owner: "o", closedAt: 3 }),
        note("a", 1, { tenant: "", state: "open", dueAt: 2 }),
        note("x", 1, { kind: "other", owner: "o", dueAt: 1 }),
      ]);
      const cases: [Partial<RecordQuery>, string][] = [
        [{}, "B_a"],
        [{ order: "newest", cursor: "a", limit: 1 }, "_"],
        [{ owner: "o" }, "B_"],
        [{ owner: "o", open: true }, "B"],
        [{ tenant: "" }, "a"],
        [{ state: "open", cursor: "B" }, "a"],
        [{ dueBy: 9 }, "aB"],
        [{ dueBy: 8 }, "a"],
      ];
      for (const [query, ids] of cases) {
        const found = await the.other.findRecords({ kind: "note", limit: 9, ...query });
        expect([query, found.map(({ id }) => id).join("")]).toEqual([query, ids]);
      }
    });

    test("due calls and records are listed by time and id, with whose they are", async () => {
      const calls = [7, 5.5, 7, 8, undefined].map((dueAt) => sampleCall({ state: "ready", dueAt }));
      await the.store.commit([
        ...calls.map(put),
        note("b", 1, { owner: "o", tenant: "", state: "open", dueAt: 7 }),
        note("a", 1, { dueAt: 7 }),
        note("x", 1, { kind: "other", dueAt: 1 }),
      ]);
      const [first, earliest, tied] = calls.map(({ id, dueAt = 0, tenant, owner, tool, state }) => {
        return { id, dueAt, tenant, owner, tool, state };
      });
      const query = { dueBy: 7, limit: 9 };
      expect(await the.other.due(query)).toEqual([earliest, first, tied]);
      expect(await the.other.due({ ...query, after: first })).toEqual([tied]);
      expect(await the.other.due({ ...query, after: { dueAt: 7, id: "" }, limit: 1 })).toEqual([first]);
      const notes = [
        { id: "a", dueAt: 7 },
        { id: "b", dueAt: 7, owner: "o", tenant: "", state: "open" },
      ];
      expect(await the.other.due({ ...query, kind: "note" })).toEqual(notes);
      expect(await the.other.due({ ...query, kind: "note", after: notes[0] })).toEqual([notes[1]]);
    });

    test("simultaneous reads each get their own answer", async () => {
      const calls = Array.from({ length: 40 }, () => sampleCall());
      await the.store.commit(calls.map(put));
      const wanted = calls.map((_, place) => calls.slice(place, place + (place % 3)));
      const found = await Promise.all(wanted.map((some) => the.other.calls(some.map(({ id }) => id))));
      expect(found.map((some) => new Set(some))).toEqual(wanted.map((some) => new Set(some.map(asStored))));
    });
  });
}
