import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, test, vi } from "vitest";
import { backUp } from "../../stores/sqlite/backup.ts";
import { connectTo, scratchPaths } from "../../stores/sqlite/files.fixture.ts";
import { sqlite } from "../../stores/sqlite/index.ts";
import { countersign, startPayments } from "./operator.fixture.ts";

vi.setConfig({ testTimeout: 180_000 });
const newPath = scratchPaths();

test("a running store is copied for its owner alone, and with its secret the copy can go on", async () => {
  const [path, plain, whole] = [newPath(), newPath("备份's.db"), newPath()];
  const { propose } = await startPayments(sqlite(path));
  const { approval } = await propose("王芳", 900);

  const { stdout } = await countersign(["backup", plain, "--store", path]);
  expect(stdout).toContain(`${path}.secret, which was not copied`);
  expect(existsSync(`${plain}.secret`)).toBe(false);
  expect((await countersign(["backup", whole, "--store", path, "--with-secret"])).status).toBe(0);
  for (const file of [plain, whole, `${whole}.secret`]) expect(statSync(file).mode & 0o777).toBe(0o600);

  const restored = await startPayments(sqlite(whole));
  await restored.runtime.operator("dana").approve(approval.id, approval);
  await vi.waitUntil(() => restored.paid.length > 0, { timeout: 30_000 });
  expect(restored.paid).toEqual(["王芳"]);
});

test("a store of an older format is copied as it is", async () => {
  const [path, copy] = [newPath(), newPath()];
  writeFileSync(
    path,
    gunzipSync(readFileSync(new URL("../../../test/stored-format/0.1.0.sqlite.gz", import.meta.url))),
  );
  await backUp(path, copy);
  for (const file of [path, copy]) {
    const connection = await connectTo(file);
    expect(connection.select("pragma user_version")).toMatchObject([{ user_version: 1 }]);
    connection.close();
  }
});

test("no file is overwritten, and a failure leaves none behind", async () => {
  const [notes, copy] = [newPath("notes.txt"), newPath()];
  writeFileSync(notes, "These are not a store.\n");
  await expect(backUp(notes, notes)).rejects.toThrow("already exists");
  await expect(backUp(notes, `${copy}/a.db`)).rejects.toThrow("does not exist");
  await expect(backUp(notes, copy)).rejects.toThrow("not a database");
  expect([existsSync(copy), readdirSync(dirname(copy)).filter((name) => name.endsWith(".partial"))]).toEqual([
    false,
    [],
  ]);
  expect(readFileSync(notes, "utf8")).toBe("These are not a store.\n");
});
