import { describe, expect, test } from "vitest";
import { viewOf } from "../core/access/views.ts";
import { erasePrincipal } from "../core/audit/erasure.ts";
import { type ExportLine, exportAudit } from "../core/audit/export.ts";
import { auditStatus } from "../core/audit/status.ts";
import { verifyAudit } from "../core/audit/verify.ts";
import type { StaleLabels } from "../core/model/archive.ts";
import type { Call, StoredApproval } from "../core/model/call.ts";
import { systemClock } from "../core/model/clock.ts";
import type { CallQuery, Store, StoredRecord, Write } from "../core/model/store.ts";
import { labelBacklog } from "../reporting/labelling.ts";
import { overviewOf } from "../reporting/overview.ts";
import { purgeBefore, sealPending } from "../reporting/sealing.ts";
import { searchFor } from "../reporting/words.ts";
import { asStored, type StoreMaker, storesForEachTest } from "./conformance.fixture.ts";
import { advance, sampleCall, secrets, settledCall } from "./samples.fixture.ts";

const hourMs = 3_600_000;
const noon = Date.UTC(2026, 0, 10, 12);
const refused: Partial<Call> = {
  state: "failed",
  error: { code: "CONFLICT", message: "No.", retryable: false, traceId: "" },
};

function record(kind: string, id: string, fields: Partial<StoredRecord> = {}): Write {
  return { type: "record", record: { kind, id, version: 1, body: {}, ...fields } };
}

function entry(stream: string, owner: string, at: number, kind = "turn", body: unknown = {}, key?: string): Write {
  return { type: "append", entry: { stream, kind, owner, at, body, key, turn: "t1" } };
}

async function exported(store: Store): Promise<ExportLine[]> {
  const lines: ExportLine[] = [];
  for await (const page of exportAudit(store)) lines.push(...page);
  return lines;
}

/** Sealing, figures, retention and erasure, as they work on each store. */
export function archiveConformance(make: StoreMaker): void {
  const the = storesForEachTest(make);
  const overview = (from: number, before: number, tenant = "acme", tool?: string) =>
    overviewOf({ store: the.other, clock: systemClock, secrets: () => secrets }, { tenant, from, before, tool });
  const problems = async (): Promise<string[]> => (await verifyAudit(the.other, secrets)).problems;

  describe("sealing", () => {
    test("the log verifies when empty, unsealed and sealed", async () => {
      expect(await verifyAudit(the.store, secrets)).toEqual({ intact: true, events: 0, checkpoints: 0, problems: [] });
      await settledCall(the.store);
      expect(await auditStatus(the.other)).toEqual({ events: 2, unsealed: 2, checkpoints: 0 });
      expect(await problems()).toEqual([]);
      await sealPending(the.store, secrets, noon);
      await sealPending(the.store, secrets, noon);
      const lastSealedAt = "2026-01-10T12:00:00.000Z";
      expect(await auditStatus(the.other)).toEqual({ events: 2, unsealed: 0, checkpoints: 1, lastSealedAt });
      expect(await verifyAudit(the.other, secrets)).toEqual({ intact: true, events: 2, checkpoints: 1, problems: [] });
      expect((await exported(the.other)).map(({ record }) => record)).toEqual(["event", "event", "checkpoint"]);
    });

    test("racing writers, sealers, purges and verifiers count each call once and raise no false alarm", async () => {
      const alarms: string[] = [];
      await Promise.all(
        [the.store, the.other, the.store, the.other].flatMap((store) => [
          (async () => {
            for (let round = 0; round < 15; round++) {
              await Promise.all([settledCall(store, { createdAt: noon }), settledCall(store, { createdAt: hourMs })]);
              await (round % 5 ? sealPending(store, secrets, noon) : purgeBefore(store, 2 * hourMs, secrets, noon));
            }
          })(),
          (async () => {
            for (let round = 0; round < 5; round++)
              alarms.push(...(await verifyAudit(store, secrets, { chainsPerPass: 20 })).problems);
          })(),
        ]),
      );
      await purgeBefore(the.store, 2 * hourMs, secrets, noon);
      expect(alarms).toEqual([]);
      expect((await overview(noon, noon + 1)).total.states).toEqual({ succeeded: 60 });
      expect(await auditStatus(the.store)).toMatchObject({ events: 120, unsealed: 0 });
      expect(await verifyAudit(the.store, secrets, { chainsPerPass: 7 })).toMatchObject({ intact: true, events: 120 });
    });
  });

  describe("figures", () => {
    test("they follow each call's state, by tenant, period, tool and variant", async () => {
      for (let place = 1; place <= 20; place++) {
        const attempts = [{ startedAt: noon, endedAt: noon + place * 100 }];
        await settledCall(the.store, { createdAt: noon, variant: place % 4 ? "a" : "b" }, { attempts });
      }
      await settledCall(the.store, { createdAt: noon + hourMs, tool: "made_up", effect: undefined }, refused);
      await settledCall(the.store, { createdAt: noon, tenant: "other" });
      await settledCall(the.store, { createdAt: noon + 24 * hourMs });
      const held = await advance(the.store, sampleCall({ createdAt: noon - 1, tool: "send", state: "held" }));
      const before = await overview(noon - 12 * hourMs + 5, noon + 12 * hourMs - 5);
      expect(before).toMatchObject({
        from: "2026-01-10T00:00:00.000Z",
        before: "2026-01-11T00:00:00.000Z",
        bucketMs: hourMs,
      });
      expect(before.total).toEqual({
        calls: 22,
        states: { succeeded: 20, failed: 1, held: 1 },
        refusals: { CONFLICT: 1 },
        approvals: 1,
        medianApprovalMs: null,
        p95LatencyMs: 1900,
        cost: null,
      });
      expect(before.buckets.map(({ calls }) => calls).join()).toBe("0,0,0,0,0,0,0,0,0,0,0,1,20,1,0,0,0,0,0,0,0,0,0,0");
      expect(before.tools).toMatchObject([
        {
          tool: "pay",
          calls: 20,
          variants: [
            { variant: "a", calls: 15 },
            { variant: "b", calls: 5 },
          ],
        },
        { tool: "send", calls: 1, variants: [] },
      ]);

      await advance(the.store, held, {
        state: "ready",
        approval: { requestedAt: 0, decidedAt: 61_000 } as StoredApproval,
      });
      for (const hours of [1, 24, 7 * 24, 30 * 24]) {
        const { total } = await overview(noon - hours * hourMs, noon + 1, "acme", "send");
        expect([total.states, total.approvals, total.medianApprovalMs]).toEqual([{ ready: 1 }, 1, 60_000]);
      }
      await expect(overview(noon, noon)).rejects.toThrow(RangeError);
      await expect(overview(0, noon)).rejects.toThrow("400 days");
    });

    test("a response's cost counts once, and is shared by the calls that it proposed", async () => {
      const { stream, owner } = await settledCall(the.store, { createdAt: noon, response: "r1" });
      await settledCall(the.store, { createdAt: noon, response: "r1", position: 1, tool: "send" });
      const response = (key: string, cost: number): Write =>
        entry(stream, owner, noon, "response", { key, usage: { cost } }, key);
      await the.store.commit([entry(stream, owner, noon, "turn", { tenant: "acme" })]);
      await Promise.all(
        [response("r1", 0.5), response("r1", 0.5), response("answer", 2)].map((write) => the.store.commit([write])),
      );
      await the.other.commit([response("answer", 2)]);
      expect(await overview(noon, noon + 1)).toMatchObject({
        total: { cost: 2.5 },
        tools: [{ cost: 0.25 }, { cost: 0.25 }],
      });
    });
  });

  describe("the search index", () => {
    const source = () => ({
      store: the.store,
      view: (call: Call) => viewOf(call, "owner"),
      principal: async () => undefined,
    });
    async function catchUp(): Promise<void> {
      await sealPending(the.store, secrets, noon);
      await labelBacklog(source());
    }
    async function found(text: string, query: Partial<CallQuery> = {}): Promise<string[]> {
      return (await the.other.findCalls({ words: searchFor(text).words, limit: 99, ...query })).map(({ id }) => id);
    }

    test("it finds words, their beginnings and parts of Chinese text, within the other conditions", async () => {
      const first = await settledCall(the.store, { createdAt: hourMs, arguments: { note: "上海出租车 EXP-2003" } });
      const second = await settledCall(
        the.store,
        { createdAt: 2 * hourMs, principal: "bob", tool: "mail" },
        { output: { reference: "PAY20031", city: "上海" } },
      );
      const third = await settledCall(
        the.store,
        { createdAt: 3 * hourMs, tenant: "other", arguments: { a: "Ｅxp'2003\"\\:*" } },
        refused,
      );
      await catchUp();
      const cases: [string, Partial<CallQuery>, Call[]][] = [
        ["2003", {}, [third, second, first]],
        ["exp-2003", {}, [third, first]],
        ["pay2", {}, [second]],
        ["租车", {}, [first]],
        ["海 bo", {}, [second]],
        ["车", {}, [first]],
        ["北京", {}, []],
        ["2003", { tenant: "acme" }, [second, first]],
        ["2003", { owner: first.owner }, [first]],
        ["2003", { tool: "mail" }, [second]],
        ["2003", { states: [third.state, "held"], code: third.error?.code }, [third]],
        ["2003", { states: [] }, []],
        ["2003", { cursor: third.id, limit: 1 }, [second]],
        ["2003", { createdFrom: 2 * hourMs, createdBefore: 3 * hourMs }, [second]],
      ];
      for (const [text, query, calls] of cases) {
        expect([text, query, await found(text, query)]).toEqual([text, query, calls.map(({ id }) => id)]);
      }
    });

    test("a common beginning beside a rare word or filter finds only the calls that have both", async () => {
      const make = (note: string, tool = "pay") => settledCall(the.store, { tool, arguments: { note } });
      const both = await make("taxi hangzhou", "mail");
      await make("minitaxi hangzhou", "mail");
      for (let count = 0; count < 210; count++) await make("taxi shanghai");
      await catchUp();
      expect([await found("tax hang"), await found("tax", { tool: "mail" })]).toEqual([[both.id], [both.id]]);
      expect(await found("tax shang", { limit: 300 })).toHaveLength(210);
    });

    test("it follows a call that changes, and forgets one that is purged", async () => {
      const running = await advance(the.store, sampleCall({ createdAt: hourMs }));
      await catchUp();
      await advance(the.store, running, { state: "succeeded", settledAt: hourMs, output: "R-17" });
      await catchUp();
      expect(await found("r-17", { states: ["succeeded"] })).toEqual([running.id]);
      expect(await the.other.archive.staleLabels(9)).toEqual([]);
      await purgeBefore(the.store, noon, secrets, noon);
      await the.store.archive.commit([{ type: "stale-labels", ids: [running.id] }]);
      expect([await found("r-17"), await the.other.archive.staleLabels(9)]).toEqual([[], []]);
    });

    test("erased words are gone at once, and one who read them earlier cannot put them back", async () => {
      const call = await settledCall(the.store, { arguments: { to: "wang" } });
      await catchUp();
      await the.store.archive.commit([{ type: "stale-labels", ids: [call.id] }]);
      const [{ marks }] = (await the.other.archive.staleLabels(9)) as [StaleLabels];
      await erasePrincipal(the.store, secrets, noon, { id: "alice", tenant: "acme" }, "dana");
      await the.other.archive.commit([{ type: "labels", labels: [{ call, marks, words: ["wang"] }] }]);
      expect(await found("wang")).toEqual([]);
      await catchUp();
      expect([await found("wang"), await found("alice")]).toEqual([[], [call.id]]);
    });
  });

  describe("retention", () => {
    const old = { createdAt: noon - 48 * hourMs };
    const purge = () => purgeBefore(the.store, noon - 24 * hourMs, secrets, noon);

    test("it deletes what ended, keeps a tombstone for each key that was used, and the log still verifies", async () => {
      const paid = await settledCall(the.store, { ...old, keys: ["k1"], intents: ["i1"], resource: "r1" });
      await the.store.commit([record("page", paid.id), record("files", paid.id), record("original", paid.id)]);
      await settledCall(the.store, { ...old, keys: ["k2"] }, refused);
      await settledCall(the.store, { ...old, keys: ["k3", "c3"] }, { state: "cancelled", replacedBy: "call_0" });
      await settledCall(the.store, { ...old, resource: "r2" });
      const kept = [
        await advance(the.store, sampleCall({ ...old, state: "unknown", resource: "r2" })),
        await settledCall(the.store, old, { attention: "late_result" }),
        await settledCall(the.store, old, { settledAt: noon }),
        await settledCall(the.store, { createdAt: noon }),
      ];
      expect(await purge()).toMatchObject({ calls: 4 });
      expect(new Set(await the.other.findCalls({ limit: 99 }))).toEqual(
        new Set(JSON.parse(JSON.stringify(kept)).map(asStored)),
      );
      const claims = await the.other.claims(["k1", "i1", "r1", "k2", "k3", "c3", "r2"]);
      expect(claims.map(({ name, call }) => [name, call]).sort()).toEqual([
        ["c3", undefined],
        ["k1", undefined],
        ["r2", undefined],
      ]);
      expect(await the.other.events(paid.id)).toEqual([]);
      for (const kind of ["page", "files", "original"]) expect(await the.other.record(kind, paid.id)).toBeUndefined();
      expect(await verifyAudit(the.other, secrets)).toMatchObject({ problems: [], events: 7 });
    });

    test("it keeps live records, toolsets, and what a call or an open run needs", async () => {
      const { stream, owner } = await advance(the.store, sampleCall({ ...old, state: "held" }));
      const repeated = await settledCall(the.store, old);
      await settledCall(
        the.store,
        { ...old, conversation: "c9", runId: "run_1" },
        { state: "repeated", repeatOf: repeated.id },
      );
      const closedAt = old.createdAt;
      await the.store.commit([
        ...Array.from({ length: 250 }, (_, place) => record("rate", `r${place}`, { closedAt })),
        record("rate", "recent", { closedAt: noon }),
        record("toolset", "shared", { closedAt }),
        record("run", "run_1", { owner, body: { log: "log", conversation: "c9" } }),
        ...[stream, "log", "run_1_step", "idle", "busy"].map((name) => entry(name, owner, closedAt)),
        entry("busy", owner, noon),
      ]);
      expect(await purge()).toEqual({ calls: 0, records: 250, streams: 1 });
      const left = await the.other.archive.streams("", 99);
      expect(new Set(left.map((each) => each.stream))).toEqual(new Set([stream, "log", "run_1_step", "busy"]));
      expect(await the.other.record("toolset", "shared")).toBeDefined();
      expect(await the.store.archive.commit([{ type: "purge-stream", stream: "busy", lastSequence: 0 }])).toBe(false);
    });

    test("a stream goes only with those that are named after it, however many pages they fill", async () => {
      const family = (name: string) => [name, ...Array.from({ length: 210 }, (_, place) => `${name}_${100 + place}`)];
      const names = [...family("a"), ...family("b"), ...family("c")];
      const isRecent = (name: string) => name === "a_309" || name === "c";
      await the.store.commit(names.map((name) => entry(name, "o", isRecent(name) ? noon : old.createdAt)));
      expect(await purge()).toMatchObject({ streams: 211 });
      const left = await the.other.archive.streams("", 999);
      expect(left.map(({ stream }) => stream)).toEqual([...family("a"), ...family("c")]);
    });
  });

  describe("erasure", () => {
    const erase = () => erasePrincipal(the.store, secrets, noon, { id: "alice", tenant: "acme" }, "dana");

    test("it removes one principal's payloads and no one else's, and the log still verifies", async () => {
      const call = await settledCall(
        the.store,
        { arguments: { to: "Wang Fang" }, keys: ["k1"] },
        { output: "Wang Fang" },
      );
      const namesake = await settledCall(the.store, { tenant: "other", arguments: { to: "Li Lei" } });
      await the.store.commit([
        entry(call.stream, call.owner, noon),
        entry(namesake.stream, namesake.owner, noon),
        record("page", call.id),
        record("run", "done", { owner: call.owner, closedAt: noon }),
      ]);
      expect(await erase()).toEqual({ erased: true, calls: 1, records: 1, streams: 1 });
      const everything = JSON.stringify([await exported(the.other), await the.other.findCalls({ limit: 9 })]);
      expect(everything).not.toContain("Wang Fang");
      expect(everything).toContain("Li Lei");
      expect(await the.other.record("page", call.id)).toBeUndefined();
      expect(await the.other.archive.streams("", 9)).toMatchObject([{ stream: namesake.stream }]);
      expect(await the.other.claims(["k1"])).toMatchObject([{ call: { state: "succeeded", erased: true } }]);
      expect(await problems()).toEqual([]);
      expect((await overview(call.createdAt, call.createdAt + 1)).total.calls).toBe(1);
      expect(await problems()).toEqual([]);
    });

    test("it erases nothing while the principal has open work", async () => {
      const done = await settledCall(the.store);
      const open = await advance(the.store, sampleCall({ state: "held" }));
      await the.store.commit([record("run", "run_1", { owner: open.owner })]);
      expect(await erase()).toEqual({ erased: false, open: ["run_1", open.id] });
      expect(await the.other.calls([done.id])).toEqual([asStored(done)]);
    });
  });
}
