// Writes this release's mid-work samples, for npm run store:sample. Once released, a sample is never written again.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { DatabaseSync } from "@photostructure/sqlite";
import { createRuntime } from "countersign";
import manifest from "countersign/package.json" with { type: "json" };
import { storeAt } from "../../src/cli/open-store.ts";
import { startPostgres } from "../support/postgres.ts";
import { type Bank, midWorkRuntime, pay, secret } from "./mid-work.fixture.ts";
import { clockFrom, writtenAt } from "./scenario.fixture.ts";

/** Leaves work in every open state. `copy` is taken while attempts are still out, as if the process had been killed. */
async function writeSample(location: string, format: string, copy: () => Buffer): Promise<void> {
  const bank: Bank = { payments: [], isFailing: true };
  const clock = clockFrom(writtenAt);
  const runtime = midWorkRuntime(await storeAt(location), bank, clock);
  await runtime.start({ background: false });

  await pay(runtime, "blind", { invoice: "settled", cents: 100 });
  await pay(runtime, "blind", { invoice: "unsigned", cents: 300 });
  await pay(runtime, "blind", { invoice: "half-signed", cents: 900, account: "payroll" });
  await pay(runtime, "blind", { invoice: "behind-held", cents: 100, account: "payroll" });
  await pay(runtime, "blind", { invoice: "ahead reply-lost", cents: 100, account: "rent" });
  await pay(runtime, "blind", { invoice: "behind-unknown", cents: 100, account: "rent" });
  for (const tool of ["blind", "deduplicating", "answering"]) {
    await pay(runtime, tool, { invoice: `${tool} request-lost`, cents: 100 });
    await pay(runtime, tool, { invoice: `${tool} reply-lost`, cents: 100 });
    void pay(runtime, tool, { invoice: `${tool} killed`, cents: 100 });
  }
  await runtime.as("undone").undo((await pay(runtime, "blind", { invoice: "undone", cents: 100 })).callId);

  await runtime.as("runs").run("clerk", { prompt: JSON.stringify({ invoice: "by-agent", cents: 900 }) });
  await runtime.as("runs").run("instalments", { input: { first: "first", second: "second" } });
  await runtime.as("runs").run("instalments", { input: { first: "third reply-lost", second: "fourth" } });
  const manager = runtime.as("manager1");
  for (const { id, digest } of await manager.approvals()) await manager.approve(id, { digest });

  // A call that is approved through a process with no tools stays ready.
  const held = await pay(runtime, "answering", { invoice: "approved", cents: 900 });
  if (held.status !== "held") throw new Error(`The payment is ${held.status}, not held.`);
  const toolless = createRuntime({ store: await storeAt(location), principal: () => undefined, secret, clock });
  await toolless.start({ background: false });
  await toolless.operator("ops").approve(held.approval.id, held.approval);
  await toolless.close();
  await setTimeout(200);

  const sample = (ending: string): URL => new URL(`mid-work/${manifest.version}.${format}${ending}`, import.meta.url);
  writeFileSync(sample(".gz"), gzipSync(copy()));
  writeFileSync(sample(".json"), `${JSON.stringify(bank.payments, null, 2)}\n`);
  console.table(await runtime.operator("ops").calls(), ["tool", "principal", "state", "attention"]);
  await runtime.close({ timeoutMs: 1 });
}

const folder = mkdtempSync(join(tmpdir(), "countersign-sample-"));
const [path, copyPath] = [join(folder, "store.db"), join(folder, "copy.db")];
await writeSample(path, "sqlite", () => {
  const database = new DatabaseSync(path);
  database.prepare("vacuum into ?").run(copyPath);
  database.close();
  return readFileSync(copyPath);
});
rmSync(folder, { recursive: true });

const server = await startPostgres();
const url = await server.createDatabase();
await writeSample(url, "postgres", () => {
  const dump = execFileSync("pg_dump", ["--inserts", "--no-owner", url], { encoding: "utf8" });
  // Only psql understands its backslash commands, and the test restores the dump through the driver.
  return Buffer.from(dump.replace(/^\\(un)?restrict .*\n/gm, ""));
});
await server.stop();
