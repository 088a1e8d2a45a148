import { once } from "node:events";
import { createServer } from "node:net";
import pg from "pg";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { queryOnce, startPostgres } from "../../../test/support/postgres.ts";
import { verifyAudit } from "../../core/audit/verify.ts";
import { StoreError } from "../../core/model/errors.ts";
import { archiveConformance } from "../archive-conformance.fixture.ts";
import { storeConformance } from "../conformance.fixture.ts";
import { migrationConformance } from "../migration-conformance.fixture.ts";
import { advance, sampleCall, secrets, settledCall } from "../samples.fixture.ts";
import { postgres } from "./index.ts";
import { toFirstFormat } from "./migrations.ts";
import { Pool } from "./pool.ts";
import { transactionPooler } from "./pooler.fixture.ts";

let server: Awaited<ReturnType<typeof startPostgres>>;
beforeAll(async () => {
  // The store must not depend on these defaults.
  server = await startPostgres({ synchronous_commit: "off", default_transaction_isolation: "serializable" });
});
afterAll(() => server.stop());

const patience = { timeout: 60_000 };

async function make() {
  const url = await server.createDatabase("template template0 locale_provider icu icu_locale 'en'");
  return () => postgres(url);
}

async function opened(url, options) {
  const store = postgres(url, options);
  await store.open();
  onTestFinished(() => store.close());
  return store;
}

describe("as a store", () => storeConformance(make));
describe("as an archive", () => archiveConformance(make));
describe("from format 1", () =>
  migrationConformance(async () => {
    const url = await server.createDatabase();
    const run = (sql) => queryOnce(url, sql);
    await toFirstFormat(run);
    await run("update countersign_format set version = 1");
    return {
      connect: () => postgres(url),
      run,
      writeAsOldRelease: () => run(`select countersign_commit('{"locks":[]}')`),
    };
  }));

describe("opening", () => {
  test("many nodes migrate at once", async () => {
    const url = await server.createDatabase();
    const stores = await Promise.all(Array.from({ length: 10 }, () => opened(url)));
    await Promise.all(stores.map((store) => settledCall(store)));
    expect(await queryOnce(url, "select version from countersign_format")).toEqual([{ version: 2 }]);
    expect(await stores[0].findCalls({ limit: 99 })).toHaveLength(10);
    expect(await stores[0].defaultSecret()).toBeUndefined();
  });

  test("a store from a newer release is refused untouched", async () => {
    const url = await server.createDatabase();
    await opened(url);
    await queryOnce(url, "update countersign_format set version = 99");
    await expect(opened(url)).rejects.toThrow(/has format 99.*Upgrade Countersign/);
    expect(await queryOnce(url, "select version from countersign_format")).toEqual([{ version: 99 }]);
  });

  test("with create off, an empty database stays empty", async () => {
    const url = await server.createDatabase();
    await expect(opened(url, { create: false })).rejects.toThrow("has no Countersign tables");
    expect(await queryOnce(url, "select from pg_tables where schemaname = 'public'")).toEqual([]);
  });

  test("two schemas hold two stores", async () => {
    const url = await server.createDatabase();
    await queryOnce(url, "create schema one; create schema two");
    const [one, two] = await Promise.all(
      ["one", "two"].map((name) => opened(`${url}?options=-csearch_path%3D${name}`)),
    );
    await settledCall(one);
    expect([await one.findCalls({ limit: 9 }), await two.findCalls({ limit: 9 })]).toMatchObject([[{}], []]);
  });

  test("a schema further along the search path does not lend its store", async () => {
    const url = await server.createDatabase();
    await settledCall(await opened(url));
    const staging = `${url}?options=-csearch_path%3Dstaging,public`;
    await expect(opened(staging)).rejects.toThrow("first schema of its search path (staging)");
    await queryOnce(url, "create schema staging");
    const own = await opened(staging);
    await settledCall(own, { tool: "rehearse" });
    expect(await own.findCalls({ limit: 9 })).toMatchObject([{ tool: "rehearse" }]);

    await queryOnce(url, "create schema authorization current_user");
    expect(await (await opened(url)).findCalls({ limit: 9 })).toMatchObject([{ tool: "pay" }]);
  });

  test.each([
    ["off", "on"],
    ["local", "on"],
    ["remote_write", "on"],
    ["remote_apply", "remote_apply"],
  ])("with synchronous_commit %s, its sessions use %s", async (given, used) => {
    const pool = await Pool.create(
      `${await server.createDatabase()}?options=-csynchronous_commit%3D${given}`,
      1,
      10_000,
    );
    onTestFinished(() => pool.close());
    const { rows } = await pool.use((client) => client.query("show synchronous_commit"));
    expect(rows).toEqual([{ synchronous_commit: used }]);
  });

  test("a pooler in transaction mode is refused before anything is made", async () => {
    const url = await server.createDatabase();
    await expect(opened(await transactionPooler(url))).rejects.toThrow("pooler in transaction mode");
    expect(await queryOnce(url, "select from pg_tables where schemaname = 'public'")).toEqual([]);
  });

  test("a wrong password, URL or encoding is named, and the password is not", async () => {
    const url = new URL(await server.createDatabase("template template0 encoding 'LATIN1'"));
    await expect(opened(url.href)).rejects.toThrow("needs a UTF8 database");
    url.password = "hunter2";
    for (const [href, cause] of [
      [url.href, "password authentication failed"],
      [url.href.replace("hunter2", "hunter2#/"), "Percent-encode"],
    ]) {
      const { message } = await opened(href).catch((error) => error);
      expect(message).toContain(cause);
      expect(message).not.toContain("hunter2");
    }
    expect(() => postgres("store.db")).toThrow(TypeError);
  });
});

describe("failure", () => {
  test("it fails clearly while the server is down, loses nothing acknowledged, and resumes by itself", async () => {
    const store = await opened(await server.createDatabase());
    const acknowledged = [];
    const writers = Array.from({ length: 8 }, async () => {
      for (;;) acknowledged.push((await settledCall(store)).id);
    });
    const failures = Promise.allSettled(writers);
    await vi.waitUntil(() => acknowledged.length > 100, patience);
    await server.crash();
    for (const { reason } of await failures) expect(reason).toBeInstanceOf(StoreError);
    await expect(store.findCalls({ limit: 1 })).rejects.toThrow("cannot be reached");
    await expect(settledCall(store)).rejects.toMatchObject({ changedNothing: true });
    await server.resume();
    await settledCall(store);
    expect((await store.calls(acknowledged)).filter(({ state }) => state === "succeeded")).toHaveLength(
      acknowledged.length,
    );
    expect((await verifyAudit(store, secrets)).problems).toEqual([]);
  });

  test("a locked table fails a commit within the timeout, and not after it is unlocked", async () => {
    const url = await server.createDatabase();
    await opened(url);
    const store = await opened(url, { timeoutMs: 2000 });
    const holder = new pg.Client(url);
    await holder.connect();
    await holder.query("begin; lock table countersign_calls in exclusive mode");
    await expect(settledCall(store, { tool: "locked_out" })).rejects.toThrow("it may be locked");
    await holder.end();
    await settledCall(store);
    expect(await store.findCalls({ limit: 9 })).toMatchObject([{ tool: "pay" }]);
  });

  test("a full disk is named, and nothing of the commit lands", async () => {
    const url = await server.createDatabase();
    const store = await opened(url);
    await queryOnce(
      url,
      `create function no_room() returns trigger language plpgsql as $$ begin raise disk_full; end $$;
       create trigger no_room before insert on countersign_unsealed execute function no_room()`,
    );
    const full = { message: expect.stringContaining("its disk is full"), changedNothing: true };
    await expect(settledCall(store)).rejects.toMatchObject(full);
    expect(await store.findCalls({ limit: 9 })).toEqual([]);
    await queryOnce(url, "drop function no_room cascade");
    await settledCall(store);
  });

  test("a commit whose connection is cut does not claim that nothing changed", async () => {
    const url = await server.createDatabase();
    const store = await opened(url);
    await queryOnce(
      url,
      `create function cut() returns trigger language plpgsql as $$ begin perform pg_terminate_backend(pg_backend_pid()); end $$;
       create trigger cut before insert on countersign_unsealed execute function cut()`,
    );
    const error = await settledCall(store).catch((thrown) => thrown);
    expect([error.name, error.changedNothing]).toEqual(["StoreError", undefined]);
  });

  test("a server that never answers is given up on", async () => {
    const silent = createServer((socket) => socket.resume()).listen(0, "127.0.0.1");
    await once(silent, "listening");
    const url = `postgres://test@127.0.0.1:${silent.address().port}/none`;
    await expect(opened(url, { timeoutMs: 200 })).rejects.toThrow("gave no answer in 200 ms");
    silent.close();
  });
});

test("a node hears that another made work due, also after a restart of the server", async () => {
  const url = await server.createDatabase();
  const [speaker, listener] = [await opened(url), await opened(url)];
  let heard = 0;
  listener.watch(() => heard++);
  for (const round of [0, 1]) {
    // It is told once as it connects, in case it missed something.
    await vi.waitUntil(() => heard === 2 * round + 1, patience);
    await advance(speaker, sampleCall({ state: "ready", dueAt: Date.now() }));
    await vi.waitUntil(() => heard === 2 * round + 2, patience);
    if (round === 0) await server.restart();
  }
  expect(heard).toBe(4);
});
