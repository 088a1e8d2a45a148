import { afterAll, expect, test } from "vitest";
import { startPostgres } from "../../../test/support/postgres.ts";
import { postgres } from "../../stores/postgres/index.ts";
import { countersign, startPayments } from "./operator.fixture.ts";

const server = await startPostgres();
afterAll(() => server.stop());

test("an operator reads with the URL alone, and decides with the secret", async () => {
  const url = await server.createDatabase();
  const secret = "the secret that every node of this test shares";
  const run = (args, variables = {}) => countersign([...args, "--store", url], variables);
  expect((await run(["calls", "list"])).stderr).toContain("has no Countersign tables");

  const { runtime, paid, propose } = await startPayments(postgres(url), secret);
  const { callId, approval } = await propose("王芳", 900);
  expect((await run(["approvals", "list"])).stdout).toContain(approval.id);
  expect((await run(["approvals", "approve", approval.id])).stderr).toContain("Set COUNTERSIGN_SECRET");
  expect(await run(["approvals", "approve", approval.id], { COUNTERSIGN_SECRET: secret })).toMatchObject({ status: 0 });
  expect(await runtime.as("alice").wait(callId)).toMatchObject({ status: "succeeded" });
  expect(paid).toEqual(["王芳"]);
  expect((await run(["audit", "verify"], { COUNTERSIGN_SECRET: secret })).stdout).toContain("is intact");
});
