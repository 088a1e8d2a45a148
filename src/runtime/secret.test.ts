import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { verifyAudit } from "../core/audit/verify.ts";
import { Finance, gist, started, tempFile } from "./harness.fixture.ts";
import { kernelOf } from "./internals.ts";

/** A closed store with a call that awaits a manager. */
async function usedStore(secret?: string) {
  const [path, finance] = [tempFile(), new Finance()];
  const start = (more = {}) => started({ path, tools: [finance.submitTool()], ...more });
  const first = await start({ secret });
  const held = await first.call("submit", { id: "large" });
  await first.runtime.close();
  return { path, finance, held, start };
}

async function expectUnharmed({ finance, held, start }, secret?: string) {
  const { runtime, approve, wait } = await start({ secret });
  await approve("bob", held);
  expect([gist(await wait(held)), finance.effects]).toEqual(["succeeded", ["large"]]);
  const { store, secrets } = kernelOf(runtime);
  expect((await verifyAudit(store, secrets())).problems).toEqual([]);
}

test("a store whose secret file is missing is refused untouched, and works once the file is back", async () => {
  const used = await usedStore();
  const file = `${used.path}.secret`;
  renameSync(file, `${file}.away`);
  const before = readFileSync(used.path);
  await expect(used.start()).rejects.toThrow(`${file} is missing`);
  expect([existsSync(file), readFileSync(used.path).equals(before)]).toEqual([false, true]);
  renameSync(`${file}.away`, file);
  await expectUnharmed(used);
});

test("a store that was given its secret is refused with none, and with another", async () => {
  const used = await usedStore("right");
  await expect(used.start()).rejects.toThrow(".secret is missing");
  await expect(used.start({ secret: "wrong" })).rejects.toThrow("The secret did not sign");
  await expectUnharmed(used, "right");
});

test("so is one that has no call yet", async () => {
  const path = tempFile();
  await (await started({ path, secret: "right" })).runtime.close();
  await expect(started({ path })).rejects.toThrow(".secret is missing");
  await expect(started({ path, secret: "wrong" })).rejects.toThrow("The secret is not one");
});

test("the old secret can't be dropped while it is needed to vouch for the audit log", async () => {
  const { start } = await usedStore("old");
  await (await start({ secret: ["new", "old"] })).runtime.close();
  await expect(start({ secret: "new" })).rejects.toThrow("keep the previous secret listed");
  const rotating = await start({ secret: ["new", "old"] });
  await rotating.call("submit", { id: "small" });
  await rotating.runtime.close();
  const { runtime } = await start({ secret: "new" });
  expect((await verifyAudit(kernelOf(runtime).store, ["new"])).problems).toEqual([]);
});

test("a format 1 store is not even upgraded without its secret file, and refuses a wrong secret", async () => {
  const path = tempFile();
  const sample = gunzipSync(readFileSync(new URL("../../test/stored-format/0.1.0.sqlite.gz", import.meta.url)));
  writeFileSync(path, sample);
  await expect(started({ path })).rejects.toThrow(".secret is missing");
  expect(readFileSync(path).equals(sample)).toBe(true);
  await expect(started({ path, secret: "wrong" })).rejects.toThrow("The secret did not sign");
});

test("first starts that race share one secret, and of two that were given different ones, one is refused", async () => {
  const [path, other] = [tempFile(), tempFile()];
  const nodes = await Promise.all(Array.from({ length: 5 }, () => started({ path })));
  expect(new Set(nodes.flatMap(({ runtime }) => kernelOf(runtime).secrets())).size).toBe(1);
  const starts = await Promise.allSettled(["a", "b"].map((secret) => started({ path: other, secret })));
  expect(starts.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
});
