import { expect, test } from "vitest";
import { z } from "zod";
import { defineTool, localized } from "../../../index.ts";
import { eventually, serve } from "../server.fixture.ts";

test("calls are filtered, searched and paged, newest first", async () => {
  const { as } = await serve();
  const alice = as("alice");
  const read = await alice.call("get_balance", { account: "ＡＢＣ 出租车" });
  const paid = await alice.call("send_payment", { to: "abc", amount: 5 });
  const bad = await alice.call("send_payment", { to: "x", amount: -5 });
  const list = async (query) =>
    (await alice.ok(`GET api/calls?${new URLSearchParams(query)}`)).items.map(({ id }) => id);

  expect(await list({})).toEqual([bad.callId, paid.callId, read.callId]);
  expect(await list({ q: "abc" })).toEqual([paid.callId, read.callId]);
  expect(await list({ q: "出租" })).toEqual([read.callId]);
  expect(await list({ q: "%' or 1=1 --" })).toEqual([]);
  expect(await list({ q: ` ${paid.callId} ` })).toEqual([paid.callId]);
  expect(await list({ tool: "send_payment", states: "succeeded,held" })).toEqual([paid.callId]);
  expect(await list({ code: "INVALID_ARGUMENT" })).toEqual([bad.callId]);
  expect(await list({ before: "2001-01-01" })).toEqual([]);
  const { nextCursor } = await alice.ok("GET api/calls?q=abc&limit=1");
  expect(await list({ q: "abc", cursor: nextCursor })).toEqual([read.callId]);
  expect((await alice.send("GET api/calls?states=done")).body.error.message).toContain('"succeeded"');
});

test("a search finds a result's reference and an approver, for those who may list the call", async () => {
  const { as } = await serve();
  await as("alice").call("send_payment", { to: "tenant", amount: 5 });
  const { callId, approval } = await as("alice").call("send_payment", { to: "房东", amount: 500 });
  const found = async (name, q) => (await as(name).ok(`GET api/calls?q=${q}`)).items.map(({ id }) => id);
  expect(await found("olga", "carol")).toEqual([]);
  await as("carol").ok(`POST api/approvals/${approval.id}/approve`, { digest: approval.digest });
  await eventually(async () => expect(await found("alice", "t2")).toEqual([callId]));
  expect([await found("olga", "car"), await found("olga", "房+carol")]).toEqual([[callId], [callId]]);
  for (const name of ["dave", "mallory"]) expect(await found(name, "t2")).toEqual([]);
});

test("a search can't probe for a secret that was removed", async () => {
  const { as } = await serve();
  await as("alice").call("get_balance", { account: "savings at postgres://app:hunter2hunter2@db/main" });
  expect((await as("olga").ok("GET api/calls?q=savings")).items).toHaveLength(1);
  expect((await as("olga").ok("GET api/calls?q=hunter2")).items).toEqual([]);
});

/** RFC 4180, for text that quotes whole cells only. */
function parseCsv(text) {
  const rows = [[]];
  for (const [, quoted, bare, end] of text.matchAll(/(?:"((?:[^"]|"")*)"|([^",\r\n]*))(,|\r\n)/gy)) {
    rows.at(-1).push(quoted?.replaceAll('""', '"') ?? bare);
    if (end !== ",") rows.push([]);
  }
  const [header, ...records] = rows.slice(0, -1);
  return records.map((cells) => Object.fromEntries(cells.map((cell, index) => [header[index], cell])));
}

test("exported cells stay text", async () => {
  const { as } = await serve();
  const marked = [
    "=1+1",
    "+1",
    "-1",
    "@SUM(A1)",
    "\t=1",
    "\r=1",
    " =1",
    "＝1",
    "007",
    "1e5",
    "3-4",
    "Mar 1",
    "TRUE",
    "'x",
  ];
  const plain = ["报销", 'say "hi",\r\n=1', "market"];
  for (const conversation of [...marked, ...plain]) await as("alice").call("get_balance", {}, { conversation });

  const response = await as("alice").raw("GET api/calls.csv");
  expect(response.headers.get("content-disposition")).toContain("attachment");
  const text = Buffer.from(await response.arrayBuffer()).toString();
  expect(text[0]).toBe("\ufeff");
  const cells = parseCsv(text.slice(1)).map(({ conversation }) => conversation);
  expect(cells.reverse()).toEqual([...marked.map((cell) => `'${cell}`), ...plain]);
});

test("an export has every page, and obeys the filters", async () => {
  const { as, runtime } = await serve();
  const turn = runtime.as("alice").turn({ conversation: "c" });
  await Promise.all(
    Array.from({ length: 1100 }, (_, n) => turn.call({ name: "get_balance", arguments: { account: `a${n}` } })),
  );
  expect(new Set(parseCsv(await as("alice").ok("GET api/calls.csv")).map(({ id }) => id)).size).toBe(1100);
  expect(parseCsv(await as("alice").ok("GET api/calls.csv?q=a1099"))).toMatchObject([
    { arguments: '{"account":"a1099"}' },
  ]);
});

test("undo compensates once, however often it is asked", async () => {
  const { as, bank } = await serve();
  const paid = await as("alice").call("send_payment", { to: "x", amount: 5 });
  for (const _ of [1, 2]) expect((await as("alice").ok(`POST api/calls/${paid.callId}/undo`)).status).toBe("succeeded");
  expect(bank.transfers.map(({ amount }) => amount)).toEqual([5, -5]);
});

test("an operator sees the evidence of an unknown outcome and settles it; its owner sees no internal cause", async () => {
  const { as, bank } = await serve();
  const lost = await as("alice").call("send_wire", { to: "x", amount: 5 });
  await eventually(async () => {
    expect((await as("olga").ok("GET api/attention")).items).toMatchObject([
      {
        call: { id: lost.callId, attention: "unknown" },
        requester: { name: "Alice" },
        actions: ["applied", "absent", "resend"],
      },
    ]);
  });
  for (const path of [`api/calls/${lost.callId}`, `api/calls/${lost.callId}/trace`]) {
    expect((await as("olga").send(`GET ${path}`)).text).toContain("socket hang up");
    expect((await as("alice").send(`GET ${path}`)).text).not.toContain("socket hang up");
  }
  const resolve = (attempts) =>
    as("olga").send(`POST api/calls/${lost.callId}/resolve`, {
      action: "applied",
      output: { reference: "W1" },
      attempts,
    });
  expect([(await resolve(2)).status, (await resolve(1)).status]).toEqual([409, 200]);
  expect(await as("alice").outcome(lost)).toMatchObject({ status: "succeeded", output: { reference: "W1" } });
  expect((await as("olga").ok("GET api/attention")).items).toEqual([]);
  expect(bank.transfers).toHaveLength(1);
});

test("a conversation's id may hold any text", async () => {
  const { as } = await serve();
  const conversation = "a/b 报销?#%";
  await as("alice").call("get_balance", {}, { conversation, prompt: "hello" });
  const trace = await as("alice").ok(`GET api/conversations/${encodeURIComponent(conversation)}/trace`);
  expect(trace).toMatchObject({ conversation, turns: [{ prompt: "hello" }] });
  expect((await as("alice").send("GET api/conversations/%E0%A4%A/trace")).status).toBe(400);
});

test("an export links an undone change and its undo", async () => {
  const { as } = await serve();
  const paid = await as("alice").call("send_payment", { to: "x", amount: 5 });
  const undo = await as("alice").ok(`POST api/calls/${paid.callId}/undo`);
  expect(parseCsv(await as("alice").ok("GET api/calls.csv"))).toMatchObject([
    { id: undo.callId, undo_state: "", undo_id: "", undoes: paid.callId },
    { id: paid.callId, state: "succeeded", undo_state: "succeeded", undo_id: undo.callId, undoes: "" },
  ]);
});

test("a search finds a call by its tool's title and its preview, in any language", async () => {
  const tool = defineTool({
    name: "pay",
    title: { en: "Remittance", "zh-CN": "付款" },
    description: "Pays.",
    effect: "write",
    input: z.object({ amount: z.number() }),
    authorize: () => true,
    approval: ({ input }) => (input.amount > 1 ? "self" : "never"),
    preview: () => ({ kind: localized({ en: "Rent", "zh-CN": "房租" }) }),
    execute: () => ({}),
  });
  const { as } = await serve({ runtime: { tools: [tool], agents: [] } });
  const [ran, held] = [await as("alice").call("pay", { amount: 1 }), await as("alice").call("pay", { amount: 2 })];
  const found = async (q) => (await as("alice").ok(`GET api/calls?q=${q}`)).items.map(({ id }) => id);
  for (const q of ["付款", "remit"]) expect(await found(q)).toEqual([held.callId, ran.callId]);
  expect(await found("房租")).toEqual([held.callId]);
});
