import { expect, test } from "vitest";
import { sampleCall } from "../../src/stores/samples.fixture.ts";
import { scratchPaths } from "../../src/stores/sqlite/files.fixture.ts";
import { check } from "./checker.ts";
import { runKills } from "./kills.ts";
import { runRaces } from "./races.ts";

const newPath = scratchPaths();

test("killing nodes on SQLite doubles and loses nothing", { timeout: 240_000 }, async () => {
  const report = await runKills({ store: newPath(), kills: 5 });
  expect(Object.values(report.faults).flat()).toEqual([]);
  expect(report.answeredButUnknown).toBe(0);
  expect(report.effects).toBeGreaterThan(0);
});

test("50 identical proposals or approvals from four processes give one effect", { timeout: 240_000 }, async () => {
  expect(await runRaces(newPath(), 1)).toEqual({ oneTurn: [1], oneKey: [1], approvals: [1] });
});

test.each([
  ["doubled", { state: "succeeded", effects: 2 }],
  ["lost", { state: "succeeded", effects: 0 }],
  ["lost", { state: "failed", effects: 1 }],
  ["lost", { state: "failed", effects: 0, status: "succeeded" }],
  ["lost", { state: "succeeded", effects: 1, status: "failed" }],
  ["lost", { state: "failed", effects: 0, callId: "call_gone" }],
  ["lost", { state: "expired", effects: 0, approved: true }],
  ["stuck", { state: "unknown", effects: 1 }],
])("the checker finds a payment %s: %o", (finding, { state, effects, status = "pending", callId, approved }) => {
  const call = sampleCall({ state, arguments: { reference: "p" } });
  const told = { outcomes: [{ callId: callId ?? call.id, status }], approved };
  const target = { effects: new Map([["p", effects]]), applied: new Set(effects > 0 ? [call.id] : []) };
  const findings = check(target, new Map([["p", told]]), [call]);
  expect(Object.keys(findings).filter((kind) => findings[kind].length > 0)).toEqual([finding]);
});
