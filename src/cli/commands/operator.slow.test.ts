import { existsSync, writeFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { runSql, scratchPaths } from "../../stores/sqlite/files.fixture.ts";
import { sqlite } from "../../stores/sqlite/index.ts";
import { countersign, startPayments } from "./operator.fixture.ts";

vi.setConfig({ testTimeout: 180_000 });
const newPath = scratchPaths();

async function start() {
  const path = newPath();
  const run = (...args) => countersign([...args, "--store", path]);
  const json = async (...args) => JSON.parse((await run(...args, "--json")).stdout);
  return { path, run, json, ...(await startPayments(sqlite(path))) };
}

test("an operator lists, approves and rejects beside the running process", async () => {
  const { run, json, runtime, paid, propose } = await start();
  const [wanted, unwanted] = [await propose("王芳", 900), await propose("\u001b[2Jx\nDigest  forged", 800)];
  expect(await json("approvals", "list")).toMatchObject([wanted.approval, unwanted.approval]);

  const stale = await run("approvals", "approve", unwanted.approval.id, "--digest", wanted.approval.digest);
  expect(stale).toMatchObject({ status: 1, stderr: expect.stringContaining("CONFLICT") });
  expect(stale.stdout).not.toContain("\u001b");
  expect(stale.stdout).not.toMatch(/^Digest +forged/m);
  expect(await json("approvals", "reject", unwanted.approval.id, "--reason", "Not ours.")).toEqual({ accepted: true });

  const { status, stdout } = await run("approvals", "approve", wanted.callId);
  expect(status).toBe(0);
  for (const shown of ["王芳", '"fee": 9', "alice in acme", wanted.approval.digest]) expect(stdout).toContain(shown);
  expect(await runtime.as("alice").wait(wanted.callId)).toMatchObject({ status: "succeeded" });
  expect(await runtime.as("alice").wait(unwanted.callId)).toMatchObject({ error: { code: "REJECTED" } });
  expect(paid).toEqual(["王芳"]);
  const { events } = await json("calls", "show", wanted.approval.id);
  expect(events).toContainEqual(expect.objectContaining({ details: expect.objectContaining({ operator: true }) }));
});

test("an operator sees the evidence on an unknown call, and settles it", async () => {
  const { run, json, runtime, paid, propose } = await start();
  await propose("Li Lei", 5);
  const { callId } = await propose("nowhere", 5);
  await vi.waitUntil(async () => (await runtime.as("alice").inspect(callId)).attention, { timeout: 30_000 });
  expect(await json("calls", "list", "--attention")).toMatchObject([{ id: callId, state: "unknown" }]);
  expect((await run("calls", "show", callId)).stdout).toMatch(/Attempt 1 .*threw.*socket hang up/);
  expect(await json("calls", "resolve", callId, "applied", "--output", '{"receipt":7}')).toEqual({ accepted: true });
  expect(await runtime.as("alice").wait(callId)).toMatchObject({ status: "succeeded", output: { receipt: 7 } });
  expect(await run("calls", "resolve", callId, "resend")).toMatchObject({ status: 1 });
  expect(paid).toEqual(["Li Lei", "nowhere"]);
});

test("the audit log is exported, erased from and verified", async () => {
  const { path, run, json, runtime, propose } = await start();
  await propose("Wang Fang", 5);
  await propose("Li Lei", 5, "bob");
  expect(await json("audit", "erase", "--principal", "alice", "--tenant", "acme")).toMatchObject({ calls: 1 });
  await runtime.close();
  const { stdout } = await run("audit", "export");
  expect([stdout.includes("Wang Fang"), stdout.includes("Li Lei")]).toEqual([false, true]);
  const file = newPath("export.jsonl");
  writeFileSync(file, `\ufeff${stdout.replaceAll("\n", "\r\n")}\r\n`);
  expect(await json("audit", "verify", "--checkpoint", file)).toMatchObject({ intact: true, events: 4 });

  writeFileSync(file, (await run("audit", "checkpoint")).stdout);
  await runSql(path, "delete from countersign_checkpoints; delete from countersign_audit_events");
  expect(await run("audit", "verify", "--checkpoint", file)).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("cut off"),
  });
});

test("a mistyped store is not created, and the wrong secret signs nothing", async () => {
  const missing = newPath();
  expect(await countersign(["calls", "list", "--store", missing])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("no store"),
  });
  expect(existsSync(missing)).toBe(false);

  const { path, json, runtime, propose } = await start();
  const { approval } = await propose("Li Lei", 900);
  await runtime.close();
  const variables = { COUNTERSIGN_STORE: path, COUNTERSIGN_SECRET: "another secret, which is long enough to be one" };
  const refused = await countersign(["approvals", "approve", approval.id], variables);
  expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining("The secret did not sign") });
  expect(await json("approvals", "list")).toMatchObject([{ signedBy: [] }]);
});
