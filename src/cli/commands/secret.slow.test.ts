import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { tempFile } from "../../runtime/harness.fixture.ts";
import { sqlite } from "../../stores/sqlite/index.ts";
import { countersign, startPayments } from "./operator.fixture.ts";

test("with its secret lost, a store is refused by each command until it is reset, and nothing is destroyed", async () => {
  const path = tempFile();
  const [file, config] = [`${path}.secret`, join(dirname(path), "countersign.yaml")];
  const run = (args: string[], more = {}) => countersign(args, { COUNTERSIGN_STORE: path, ...more });
  const before = await startPayments(sqlite(path));
  const { callId } = await before.propose("Li Lei", 900);
  await before.runtime.close();
  expect((await run(["secret", "reset"])).stderr).toContain("Nothing was reset");
  const lost = readFileSync(file, "utf8").trim();
  rmSync(file);

  writeFileSync(config, JSON.stringify({ store: path, server: { port: 0 } }));
  const stored = readFileSync(path);
  for (const args of [
    ["serve", "--config", config],
    ["audit", "verify"],
    ["calls", "cancel", callId],
  ]) {
    expect(await run(args)).toMatchObject({ status: 1, stderr: expect.stringContaining(file) });
  }
  expect((await run(["serve", "--check", "--config", config])).stderr).toContain(file);
  expect([existsSync(file), readFileSync(path).equals(stored)]).toEqual([false, true]);

  expect(await run(["secret", "reset"])).toMatchObject({ status: 0, stdout: expect.stringContaining(file) });
  const after = await startPayments(sqlite(path));
  await after.propose("Han Mei", 5);
  await after.runtime.close();
  expect(after.paid).toEqual(["Han Mei"]);
  expect((await run(["audit", "verify"])).stdout).toContain("signed with a secret that was not given");
  expect((await run(["audit", "verify"], { COUNTERSIGN_PREVIOUS_SECRET: lost })).stdout).toContain("is intact");
}, 120_000);
