import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import manifest from "countersign/package.json" with { type: "json" };
import { expect, onTestFinished, test } from "vitest";
import { withStore } from "../../src/cli/open-store.ts";
import { verifyAudit } from "../../src/core/audit/verify.ts";
import { overviewOf } from "../../src/reporting/overview.ts";
import { scratchPaths } from "../../src/stores/sqlite/files.fixture.ts";
import { clockFrom, propose, secret, startScenario, writtenAt } from "./scenario.fixture.ts";

const newPath = scratchPaths();
const samples = readdirSync(new URL(".", import.meta.url)).filter((name) => name.endsWith(".sqlite.gz"));
const hourMs = 3_600_000;

test("this release has a sample store", () => {
  expect(samples).toContain(`${manifest.version}.sqlite.gz`);
});

test.each(samples)("the work left in %s can be finished, and none of it is repeated", async (sample) => {
  const path = newPath();
  writeFileSync(path, gunzipSync(readFileSync(new URL(sample, import.meta.url))));
  const paid = [];
  const clock = clockFrom(writtenAt + hourMs);
  const runtime = await startScenario(path, clock, paid);
  onTestFinished(() => runtime.close());
  const alice = runtime.as("alice");

  expect(await propose(runtime, "alice", "settled", 100)).toMatchObject({
    replayed: true,
    output: { receipt: "收据 settled" },
  });
  expect(await propose(runtime, "bob", "erased", 100)).toMatchObject({ status: "succeeded", output: null });
  const unknown = await propose(runtime, "alice", "unanswered", 100);
  expect(await runtime.operator("dana").resolve(unknown.callId, { action: "applied" })).toEqual({ accepted: true });

  const approvals = await runtime.as("manager2").approvals();
  expect(approvals).toMatchObject([{ signedBy: ["manager1"] }, { signedBy: ["manager1"] }]);
  for (const { id, digest, callId } of approvals) {
    await runtime.as("manager2").approve(id, { digest });
    expect(await alice.wait(callId)).toMatchObject({ status: "succeeded" });
  }
  const [workflow, agent] = await alice.runs();
  await alice.sendEvent(workflow.runId, { name: "delivered" });
  expect(await alice.waitForRun(workflow.runId)).toMatchObject({ status: "completed" });
  expect(await alice.waitForRun(agent.runId)).toMatchObject({ status: "completed", text: "It is paid." });
  expect(paid).toEqual(["half-signed", "by-agent", "second-half"]);

  await runtime.close();
  await withStore(path, async (store) => {
    expect((await verifyAudit(store, [secret])).problems).toEqual([]);
    const period = { tenant: "acme", from: writtenAt, before: writtenAt + 2 * hourMs };
    const { total } = await overviewOf({ store, clock, secrets: () => [secret] }, period);
    expect(total.states).toEqual({ succeeded: 7, repeated: 3 });
  });
});
