import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { Worker } from "node:worker_threads";
import { build } from "esbuild";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { StoreError } from "../../core/model/errors.ts";
import { archiveConformance } from "../archive-conformance.fixture.ts";
import { storeConformance } from "../conformance.fixture.ts";
import { migrationConformance } from "../migration-conformance.fixture.ts";
import { settledCall } from "../samples.fixture.ts";
import { connectTo, runSql, scratchPaths } from "./files.fixture.ts";
import { sqlite } from "./index.ts";
import { keepsEveryCommit } from "./library.ts";
import { applicationId, toFirstFormat } from "./migrations.ts";

const newPath = scratchPaths();

async function make() {
  const path = newPath();
  return () => sqlite(path);
}

async function opened(path, options) {
  const store = sqlite(path, options);
  await store.open();
  return store;
}

describe("as a store", () => storeConformance(make));
describe("as an archive", () => archiveConformance(make));
describe("from format 1", () =>
  migrationConformance(async () => {
    const path = newPath();
    const old = await connectTo(path);
    onTestFinished(() => old.close());
    old.script(`pragma journal_mode = wal; pragma application_id = ${applicationId}; pragma user_version = 1`);
    toFirstFormat(old);
    const writeAsOldRelease = async () => old.change("insert into countersign_unsealed (notes) values ('[]')");
    await writeAsOldRelease();
    return { connect: () => sqlite(path), run: async (sql) => old.script(sql), writeAsOldRelease };
  }));

describe("opening", () => {
  async function expectRefusedUntouched(path, message) {
    const before = readFileSync(path);
    await expect(opened(path)).rejects.toThrow(message);
    expect(readFileSync(path).equals(before)).toBe(true);
  }

  test("a store from a newer release is refused untouched", async () => {
    const path = newPath();
    await (await opened(path)).close();
    await runSql(path, "pragma user_version = 99");
    await expectRefusedUntouched(path, /has format 99.*Upgrade Countersign/);
  });

  test("a file that is no database is refused untouched", async () => {
    const path = newPath();
    for (const text of ["date,amount\n".repeat(500), "hello\n"]) {
      writeFileSync(path, text);
      await expectRefusedUntouched(path, "is not an SQLite database");
    }
  });

  test("another program's database is refused untouched", async () => {
    const path = newPath();
    await runSql(path, "create table orders (id)");
    await expectRefusedUntouched(path, "another program's database");
  });

  test("a folder, a missing folder and a store that is not open are each named", async () => {
    const folder = newPath();
    await expect(opened(`${folder}/a.db`)).rejects.toThrow("does not exist");
    mkdirSync(folder);
    await expect(opened(folder)).rejects.toThrow("is a folder");
    await expect(settledCall(sqlite(newPath()))).rejects.toThrow("is not open");
    expect(() => sqlite("")).toThrow(TypeError);
  });

  test("a built-in SQLite that can lose commits is not used", () => {
    expect([undefined, "3.9.0", "3.50.4", "3.51.2", "3.51.3", "3.51.10", "3.100.0"].filter(keepsEveryCommit)).toEqual([
      "3.51.3",
      "3.51.10",
      "3.100.0",
    ]);
  });

  test("those that start together agree on one secret, which only the owner can read", async () => {
    const path = newPath("账本.db");
    const stores = await Promise.all(Array.from({ length: 6 }, () => opened(path)));
    expect(new Set(await Promise.all(stores.map((store) => store.defaultSecret()))).size).toBe(1);
    for (const file of [path, `${path}-wal`, `${path}.secret`]) expect(statSync(file).mode & 0o777).toBe(0o600);
    await Promise.all(stores.map((store) => store.close()));
  });
});

test("a closed store is whole in its main file", async () => {
  const [path, copy] = [newPath(), newPath()];
  const store = await opened(path);
  const { id } = await settledCall(store);
  await store.close();
  await promisify(execFile)("cp", [path, copy]);
  const copied = await opened(copy);
  expect(await copied.findCalls({ limit: 9 })).toMatchObject([{ id }]);
  await copied.close();
});

describe("failure", () => {
  test("a locked store is waited for without blocking, fails clearly, and then works again", async () => {
    const path = newPath();
    const [impatient, patient] = [await opened(path, { lockWaitMs: 50 }), await opened(path, { lockWaitMs: 50_000 })];
    const holder = await connectTo(path);
    holder.script("begin immediate");
    const waiting = settledCall(patient);
    const error = await settledCall(impatient).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(StoreError);
    expect(error.message).toContain("stayed locked by another process for 50 ms");
    expect(error.changedNothing).toBe(true);
    expect(await impatient.findCalls({ limit: 9 })).toEqual([]);
    holder.close();
    await waiting;
    await settledCall(impatient);
    expect(await patient.findCalls({ limit: 9 })).toHaveLength(2);
    await Promise.all([impatient.close(), patient.close()]);
  });

  test("when the writing thread ends, its commit fails and does not land, and the next one does", async () => {
    const store = await opened(newPath());
    const posted = vi.spyOn(Worker.prototype, "postMessage").mockImplementationOnce(function () {
      this.terminate();
    });
    onTestFinished(() => posted.mockRestore());
    const error = await settledCall(store, { tool: "lost" }).catch((thrown) => thrown);
    expect([error.name, error.changedNothing]).toEqual(["StoreError", undefined]);
    expect(error.message).toContain("its writing thread ended");
    await settledCall(store);
    expect(await store.findCalls({ limit: 9 })).toMatchObject([{ tool: "pay" }]);
    await store.close();
  });

  test("a bundled program writes on a thread, and exits cleanly in the middle of a write", async () => {
    const outfile = fileURLToPath(new URL(`../../../.cache/exiting-${process.pid}.cjs`, import.meta.url));
    onTestFinished(() => rmSync(outfile));
    const entryPoints = [fileURLToPath(new URL("exiting.fixture.ts", import.meta.url))];
    const squeezed = { bundle: true, minify: true, keepNames: true, external: ["@photostructure/sqlite"] };
    await build({ entryPoints, outfile, platform: "node", logLevel: "error", ...squeezed });
    const path = newPath();
    const { stdout, stderr } = await promisify(execFile)(process.execPath, [outfile, path]);
    expect(stderr).not.toContain("could not start a thread");
    const store = await opened(path);
    expect(await store.calls([stdout.trim()])).toMatchObject([{ state: "succeeded" }]);
    await store.close();
  });

  test("with no room for a commit, none of it lands, and one that fits does", async () => {
    const path = newPath();
    const program = fileURLToPath(new URL("cramped.fixture.ts", import.meta.url));
    const limited = ["-c", 'ulimit -f 4000 && exec "$@"', "sh", process.execPath, "--import", "tsx", program, path];
    const { stdout } = await promisify(execFile)("sh", limited);
    expect(stdout).toMatch(/^StoreError: .*its disk may be full/);
    const store = await opened(path);
    expect(await store.findCalls({ limit: 9 })).toMatchObject([{ tool: "before" }, { tool: "after" }]);
    await store.close();
  });
});
