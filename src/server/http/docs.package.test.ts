/** Runs the manual's examples as they are printed. It needs bash, curl and jq on the PATH. */
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { blocksIn } from "./docs.fixture.ts";
import { keys, serve } from "./server.fixture.ts";

const [oneCall, streamedRun, ...otherShell] = blocksIn("sh");

async function run(code, variables) {
  const env = {
    ...process.env,
    no_proxy: "127.0.0.1",
    AGENT_KEY: keys["alice's agent"],
    MANAGER_KEY: keys.bob,
    ...variables,
  };
  return (await promisify(execFile)("bash", ["-euo", "pipefail", "-c", code], { env })).stdout;
}

test("every example is run here", () => {
  expect([otherShell, blocksIn("python")]).toEqual([[], []]);
});

test("curl proposes, approves and collects one payment", async () => {
  const { url, bank } = await serve();
  expect(await run(oneCall, { COUNTERSIGN_URL: url })).toMatch(/"status":"succeeded".*"reference":"T1"/);
  expect(bank.transfers).toEqual([{ to: "landlord", amount: 500 }]);
});

test("curl streams a run", async () => {
  const { url } = await serve();
  expect(await run(streamedRun, { COUNTERSIGN_URL: url })).toMatch(/^event: started\n.*^event: finished\n/ms);
});
