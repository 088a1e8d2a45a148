import { afterAll, beforeAll, expect, test } from "vitest";
import { type PostgresServer, startPostgres } from "../support/postgres.ts";
import { runBudgetRaces } from "./budget.ts";
import { runKills } from "./kills.ts";
import { runRaces } from "./races.ts";

let server: PostgresServer;
beforeAll(async () => {
  server = await startPostgres();
});
afterAll(() => server.stop());

test("killing three nodes and their PostgreSQL doubles and loses nothing", async () => {
  const report = await runKills({
    store: await server.createDatabase(),
    kills: 10,
    outages: { server, everyKills: 4 },
  });
  expect(Object.values(report.faults).flat()).toEqual([]);
  expect(report.outages).toBe(2);
  expect(report.effects).toBeGreaterThan(0);
});

test("50 identical proposals or approvals from four processes give one effect", async () => {
  expect(await runRaces(await server.createDatabase(), 2)).toEqual({
    oneTurn: [1, 1],
    oneKey: [1, 1],
    approvals: [1, 1],
  });
});

test("50 simultaneous payments of 99 from three processes, two of them killed, spend 495 of a budget of 500", async () => {
  expect(await runBudgetRaces(await server.createDatabase(), 3)).toEqual([5, 5, 5]);
});
