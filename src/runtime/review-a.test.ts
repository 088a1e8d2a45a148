import { existsSync, readFileSync } from "node:fs";
import { openaiChat } from "countersign/openai";
import { test } from "vitest";
import { z } from "zod";
import { StoreError } from "../core/errors.ts";
import { createRuntime, defineTool, refuse } from "../index.ts";
import { sqlite } from "../stores/sqlite/index.ts";
import { chatResponse, deferred, directory, Finance, gist, readTool, started, tempFile } from "./harness.fixture.ts";

const log = (...a) =>
  process.stdout.write(`>> ${a.map((x) => (typeof x === "string" ? x : JSON.stringify(x))).join(" ")}\n`);
const nap = (ms) => new Promise((r) => setTimeout(r, ms));
const tool = (name, more) =>
  defineTool({
    name,
    description: name,
    effect: "write",
    input: z.looseObject({}),
    authorize: () => true,
    approval: "never",
    execute: () => ({}),
    ...more,
  });

test("1 held change counts as between", async () => {
  const fx = [];
  const resource = ({ input }) => `acct:${input.acct}`;
  const h = await started({
    tools: [
      tool("credit", { resource, execute: () => fx.push("credit") }),
      tool("close", { resource, approval: "self", execute: () => fx.push("close") }),
    ],
  });
  const t = h.turn();
  const calls = [
    ["credit", { acct: "A7", cents: 500 }],
    ["close", { acct: "A7" }],
  ];
  const a = await t.handle(openaiChat, chatResponse("r1", calls));
  const b = await t.handle(openaiChat, chatResponse("r2", calls));
  await h.runtime.as("alice").reject(a.outcomes[1].approval.id);
  log(1, a.outcomes.map(gist), b.outcomes.map(gist), gist(await h.wait(b.outcomes[0])), fx);
});

test("2 edit into own follower", async () => {
  const fx = [];
  const h = await started({
    tools: [tool("set", { resource: () => "x", approval: "self", execute: ({ input }) => fx.push(input.v) })],
  });
  const a = await h.turn().handle(
    openaiChat,
    chatResponse("r1", [
      ["set", { v: 1 }],
      ["set", { v: 2 }],
    ]),
  );
  const t0 = Date.now(),
    c0 = process.cpuUsage();
  const e = await Promise.race([
    h.runtime.as("alice").edit(a.outcomes[0].approval.id, { arguments: { v: 2 } }),
    nap(5000).then(() => "edit still hanging after 5 s"),
  ]);
  log(
    2,
    a.outcomes.map(gist),
    e,
    Date.now() - t0,
    "cpu ms",
    process.cpuUsage(c0).user / 1000,
    h.errors.length,
    String(h.errors[0]),
    (await h.runtime.as("alice").calls()).map((c) => c.state),
    (await h.runtime.as("alice").approvals()).length,
  );
});

test("3 edited proposal replays for ever", async () => {
  const f = new Finance();
  const h = await started({ tools: [f.payTool({ approval: "self" })] });
  const held = await h.call("pay", { to: "x", cents: 900 });
  const e = await h.runtime.as("alice").edit(held.approval.id, { arguments: { to: "x", cents: 400 } });
  await h.approve("alice", e.outcome);
  await h.wait(held);
  await h.turn().updates(openaiChat);
  const later = [];
  for (let i = 0; i < 3; i++) {
    await nap(5);
    const o = await h.call("pay", { to: "x", cents: 900 });
    later.push([gist(o), o.replayed]);
  }
  log(3, later, f.effects);
});

test("4 repeat of unknown with load down", async () => {
  const f = new Finance();
  let down = false;
  const h = await started({
    tools: [
      f.submitTool({
        approval: "never",
        load: () => {
          if (down) throw new Error("ECONNRESET");
          return { owner: "alice", status: "draft" };
        },
        execute: () => {
          f.effects.push("x");
          down = true;
          throw new Error("ECONNRESET");
        },
      }),
    ],
  });
  const t = h.turn();
  const a = await t.handle(openaiChat, chatResponse("r1", [["submit", { id: "small" }]]));
  const b = await t.handle(openaiChat, chatResponse("r2", [["submit", { id: "small" }]]));
  log(4, a.outcomes.map(gist), b.messages.at(-1).content, f.effects);
});

test("4b rehandle with directory down", async () => {
  const f = new Finance();
  let down = false;
  const people = directory();
  const h = await started({
    principal: (id) => {
      if (down) throw new Error("ldap");
      return people.get(id);
    },
    tools: [f.payTool({ approval: "self" })],
  });
  const t = h.turn();
  const r = chatResponse("r1", [["pay", { to: "x", cents: 1 }]]);
  const a = await t.handle(openaiChat, r);
  await h.approve("alice", a.outcomes[0]);
  await h.wait(a.outcomes[0]);
  down = true;
  const b = await t.handle(openaiChat, r);
  down = false;
  await nap(5);
  const again = await h.call("pay", { to: "x", cents: 1 });
  log("4b", b.messages.at(-1).content, f.effects, gist(again));
});

test("5 second undo joins the first", async () => {
  const fx = [];
  const key = ({ input }) => input.id;
  const h = await started({
    tools: [
      tool("book", {
        key,
        execute: () => fx.push("book"),
        undo: ({ input }) => ({ name: "cancel", arguments: { id: input.id } }),
      }),
      tool("cancel", { key, execute: () => fx.push("cancel") }),
    ],
  });
  const out = [];
  for (let i = 0; i < 3; i++) {
    const b = await h.call("book", { id: "seat1" });
    const u = await h.runtime.as("alice").undo(b.callId);
    out.push([gist(b), gist(u), u.replayed, (await h.runtime.as("alice").inspect(b.callId)).compensation.state]);
  }
  log(5, out, fx);
});

test("6 edit joins other call, not reported", async () => {
  const f = new Finance();
  const h = await started({ tools: [f.payTool({ approval: ({ input }) => (input.cents > 500 ? "self" : "never") })] });
  const t = h.turn();
  await t.call({ name: "pay", arguments: { to: "x", cents: 400 } });
  const r = chatResponse("r", [["pay", { to: "x", cents: 900 }]]);
  const a = await t.handle(openaiChat, r);
  await h.runtime.as("alice").edit(a.outcomes[0].approval.id, { arguments: { to: "x", cents: 400 } });
  log(6, (await t.handle(openaiChat, r)).messages.at(-1).content, f.effects);
});

test("7 editor reads other records", async () => {
  const f = new Finance();
  const h = await started({ tools: [f.submitTool()] });
  const held = await h.call("submit", { id: "large" });
  const e = await h.runtime.as("bob").edit(held.approval.id, { arguments: { id: "small" } });
  log(
    7,
    e.outcome.approval.preview.details,
    "inspect:",
    (await h.runtime.as("bob").inspect(e.outcome.callId)) ?? "undefined",
  );
});

test("8 preview hides args", async () => {
  const fx = [];
  const h = await started({ tools: [tool("mail", { approval: "self", execute: ({ input }) => fx.push(input) })] });
  const o = await h.call("mail", {
    to: "token=x@outside.example",
    body: "Hi Bob. -----BEGIN PRIVATE KEY----- salaries: 1, 2, 3",
    token: "0x6B175474E89094C44Da98b954EedeAC495271d0F",
  });
  await h.approve("alice", o);
  await h.wait(o);
  log(8, o.approval.preview.arguments, o.approval.preview.notes, fx);
});

test("9 idempotent resend after target changed", async () => {
  const f = new Finance();
  let n = 0;
  const paid = [];
  const h = await started({
    tools: [
      f.submitTool({
        idempotent: true,
        execute: ({ input }) => {
          if (n++ === 0) {
            f.expenses.get(input.id).amount = 90000;
            throw new Error("ECONNREFUSED");
          }
          return paid.push(f.expenses.get(input.id).amount);
        },
      }),
    ],
  });
  const o = await h.call("submit", { id: "small" });
  await h.approve("alice", o);
  log(9, o.approval.preview.details, gist(await h.wait(o)), paid);
});

test("10 delivered before handle returns", async () => {
  const f = new Finance();
  const gate = deferred();
  const began = deferred();
  const h = await started({
    tools: [
      f.payTool(),
      readTool("slow", () => {
        began.resolve();
        return gate.promise;
      }),
    ],
  });
  const p = h.turn().handle(
    openaiChat,
    chatResponse("r", [
      ["pay", { to: "x", cents: 1 }],
      ["slow", {}],
    ]),
  );
  await began.promise;
  await nap(20);
  const o = await h.call("pay", { to: "x", cents: 1 });
  log(10, gist(o), o.replayed, f.effects);
  gate.resolve(1);
  await p;
});

test("11 other's change between", async () => {
  let v;
  const h = await started({ tools: [tool("set", { resource: () => "x", execute: ({ input }) => (v = input.v) })] });
  const t = h.turn();
  await t.call({ name: "set", arguments: { v: "A" } });
  await h.call("set", { v: "B" }, "dave");
  const o = await t.call({ name: "set", arguments: { v: "A" } });
  log(11, gist(o), o.replayed, v);
});

test("12 phantom commit", async () => {
  const store = sqlite(":memory:");
  let armed = false;
  const gate = deferred();
  const began = deferred();
  const commit = store.commit.bind(store);
  store.commit = (w) => {
    if (armed && w.some((x) => x.type === "call" && x.call.state === "succeeded")) {
      armed = false;
      return Promise.reject(new StoreError("locked"));
    }
    return commit(w);
  };
  const h = await started({
    store,
    tools: [
      tool("set", {
        resource: () => "x",
        execute: async ({ input }) => {
          if (input.v === 1) {
            began.resolve();
            await gate.promise;
          } else armed = true;
          return input.v;
        },
      }),
    ],
  });
  const settled = [];
  h.runtime.on("settled", (e) => settled.push(e.call.id));
  const p1 = h.call("set", { v: 1 });
  await began.promise;
  const p2 = h.call("set", { v: 2 });
  await nap(100);
  gate.resolve();
  const [, o] = await Promise.all([p1, p2]);
  await nap(800);
  const [c] = await store.calls([o.callId]);
  log(
    12,
    c.state,
    "settledAt",
    String(c.settledAt),
    (await store.events(o.callId)).map((e) => e.type),
    "settled event:",
    settled.includes(o.callId),
  );
});

test("13 late result then dismiss", async () => {
  const fx = [];
  const gate = deferred();
  const h = await started({
    tools: [
      tool("pay", {
        key: () => "inv1",
        timeoutMs: 30,
        execute: async () => {
          await gate.promise;
          return fx.push("pay");
        },
      }),
    ],
  });
  const o = await h.call("pay", {});
  const olga = h.runtime.as("olga");
  await olga.resolve(o.callId, { action: "absent" });
  gate.resolve();
  await nap(200);
  const applied = await olga.resolve(o.callId, { action: "applied" });
  const w1 = await h.wait(o);
  await olga.resolve(o.callId, { action: "dismiss" });
  const w2 = await h.wait(o);
  await h.call("pay", {});
  log(13, gist(w1), applied.error?.message, w2.error?.message, fx);
});

test("14 target secrets in store", async () => {
  const store = sqlite(":memory:");
  const h = await started({
    store,
    tools: [
      tool("rename", { load: () => ({ id: 1, password: "hunter2-hunter2", apiKey: "sk_live_abcdefgh12345678" }) }),
    ],
  });
  const o = await h.call("rename", {});
  log(14, (await store.calls([o.callId]))[0].target);
});

test("15 order with a held change", async () => {
  const fx = [];
  const h = await started({
    tools: [
      tool("backup", { approval: "self", execute: () => fx.push("backup") }),
      tool("wipe", { execute: () => fx.push("wipe") }),
    ],
  });
  const a = await h.turn().handle(
    openaiChat,
    chatResponse("r", [
      ["backup", {}],
      ["wipe", {}],
    ]),
  );
  await h.approve("alice", a.outcomes[0]);
  await h.wait(a.outcomes[0]);
  log(15, a.outcomes.map(gist), fx);
});

test("16 queued, user moves on", async () => {
  const fx = [];
  const resource = () => "doc";
  const h = await started({
    tools: [
      tool("publish", { resource, approval: "self", execute: () => fx.push("publish") }),
      tool("discard", { resource, execute: () => fx.push("discard") }),
    ],
  });
  const t = h.turn();
  await t.handle(openaiChat, chatResponse("r1", [["publish", {}]]));
  const b = await t.handle(openaiChat, chatResponse("r2", [["discard", {}]]));
  await h.turn("alice", { prompt: "stop, leave it" }).handle(openaiChat, chatResponse("r3", []));
  log(16, gist(b.outcomes[0]), gist(await h.wait(b.outcomes[0])), fx);
});

test("17 reworded while running in a dead process / deferred", async () => {
  const fx = [];
  const defer = true;
  const h = await started({
    policy: ({ input, phase }) =>
      input.later && phase === "admit" ? { decision: "defer", until: Date.now() + 300 } : undefined,
    tools: [
      tool("pay", {
        execute: ({ input }) => {
          fx.push(input);
          if (!input.later) throw new Error("x");
          return 1;
        },
      }),
    ],
  });
  const d = await h.call("pay", { later: true });
  const u = await h.call("pay", {});
  log(17, gist(d), gist(u), gist(await h.wait(d)), fx);
});
