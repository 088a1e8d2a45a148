import { createHmac } from "node:crypto";
import { once } from "node:events";
import { join } from "node:path";
import { buffer, text } from "node:stream/consumers";
import PostalMime from "postal-mime";
import { SMTPServer } from "smtp-server";
import { Webhook } from "standardwebhooks";
import { describe, expect, onTestFinished, test } from "vitest";
import { nameOf } from "../../core/model/digest.ts";
import { fakeClock } from "../../quality/testing/index.ts";
import { kernelOf } from "../../runtime/internals.ts";
import { hour, office } from "../../runtime/rules.fixture.ts";
import { onLoopback } from "../http/loopback.fixture.ts";
import { eventually, serve, temporaryFolder } from "../http/server.fixture.ts";
import { notify, verifyWebhook } from "../index.ts";

const secret = "a secret for these tests";
const site = "https://approvals.example";

async function receiver() {
  const inbox = { requests: [], status: 200, headers: {}, reply: "" };
  inbox.url = await onLoopback(async (request, response) => {
    const body = await text(request);
    const { status } = inbox;
    inbox.requests.push({
      url: new URL(request.url, inbox.url),
      headers: request.headers,
      body,
      json: JSON.parse(body),
      status,
    });
    response.writeHead(status, inbox.headers).end(inbox.reply);
  });
  inbox.received = (count) =>
    eventually(() => expect(inbox.requests).toHaveLength(count)).then(() => inbox.requests.at(-1));
  return inbox;
}

function notifying(channels, options) {
  return serve({ beforeStart: ({ runtime, log }) => notify({ runtime, channels, url: site, log }), ...options });
}

const hold = ({ as }, to = "landlord", amount = 500) => as("alice").call("send_payment", { to, amount });
const logged = ({ logs }, message, count = 1) =>
  eventually(() => expect(logs.filter(({ msg }) => msg.includes(message)).length).toBeGreaterThanOrEqual(count));

test("each step's signers are told in their turn, reminded, and joined by those it escalates to", async () => {
  const inbox = await receiver();
  const timing = { remindEveryMs: 3 * hour, escalate: { afterMs: 4 * hour, to: { role: "director" } } };
  const approval = { steps: [{ people: ["bob"] }, { role: "finance" }], ...timing };
  const channel = (name, whose) => ({ type: "webhook", url: `${inbox.url}/${name}`, secret, ...whose });
  const channels = [
    channel("bob", { people: ["bob"] }),
    ...["finance", "director"].map((role) => channel(role, { roles: [role] })),
  ];
  const { runtime, pay, approve, clock } = await office({
    pay: { approval },
    beforeStart: (runtime) => notify({ runtime, channels, url: site }),
  });
  const held = await pay(5);
  await inbox.received(1);
  await approve("bob", held);
  await inbox.received(2);
  await clock.jump(3 * hour);
  await inbox.received(3);
  await clock.jump(hour);
  await inbox.received(5);
  await runtime.close();
  const told = inbox.requests.map(
    ({ url, json }) => `${url.pathname} ${json.data.approval.why} ${json.data.approval.step}`,
  );
  expect(told.slice(0, 3)).toEqual(["/bob requested 1", "/finance step 2", "/finance reminder 2"]);
  expect(told.slice(3).sort()).toEqual(["/director escalated 2", "/finance escalated 2"]);
});

describe("a webhook", () => {
  test("is signed, links to the approval, and holds neither its digest nor its arguments", async () => {
    const inbox = await receiver();
    const server = await notifying([{ type: "webhook", url: inbox.url, secret }]);
    const { callId, approval } = await hold(server);
    const { body, headers } = await inbox.received(1);
    expect(verifyWebhook(secret, body, headers)).toEqual({
      type: "approval.requested",
      timestamp: expect.any(String),
      data: {
        callId,
        tool: "send_payment",
        requester: "alice",
        tenant: "acme",
        url: `${site}/#/inbox/${approval.id}`,
        approval: {
          id: approval.id,
          expiresAt: approval.expiresAt,
          requirements: [{ role: "manager", count: 1 }],
          awaiting: [{ role: "manager", count: 1 }],
          why: "requested",
        },
      },
    });
    const signed = `${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${body}`;
    expect(headers["webhook-signature"]).toBe(`v1,${createHmac("sha256", secret).update(signed).digest("base64")}`);
    verifyWebhook(`whsec_${btoa(secret)}`, Buffer.from(body), new Headers(headers));
    expect(() => verifyWebhook(secret, body.replace("alice", "alicf"), headers)).toThrow("signature is wrong");
    expect(() => verifyWebhook("another secret", body, headers)).toThrow("signature is wrong");
    expect(() => verifyWebhook(secret, body, {})).toThrow("signature is wrong");
  });

  test("is neither signed nor verified with a secret that decodes to no key", async () => {
    const timestamp = `${Math.floor(Date.now() / 1000)}`;
    const signature = `v1,${createHmac("sha256", "").update(`id.${timestamp}.{}`).digest("base64")}`;
    const headers = { "webhook-id": "id", "webhook-timestamp": timestamp, "webhook-signature": signature };
    for (const empty of ["", "whsec_", "whsec_****************"])
      expect(() => verifyWebhook(empty, "{}", headers), empty).toThrow("signature is wrong");
    const channel = { type: "webhook", url: (await receiver()).url, secret: "whsec_****************" };
    await expect(notifying([channel])).rejects.toThrow("base64");
  });

  test.each(["whsec_", ""])("verifies in the reference library, with %j before its secret", async (prefix) => {
    const [inbox, standard] = [await receiver(), prefix + btoa("thirty-two bytes of secret key..")];
    await hold(await notifying([{ type: "webhook", url: inbox.url, secret: standard }]));
    const { body, headers } = await inbox.received(1);
    expect(new Webhook(standard).verify(body, headers)).toEqual(verifyWebhook(standard, body, headers));
  });

  test("that answers 410 gets nothing more, even after a restart, until its channel is renamed", async () => {
    const [inbox, file] = [await receiver(), join(temporaryFolder(), "store.db")];
    const channel = { name: "hook", type: "webhook", url: inbox.url, secret };
    inbox.status = 410;
    const first = await notifying([channel], { file });
    await hold(first);
    await logged(first, "is gone");
    await first.close();

    inbox.status = 200;
    const second = await notifying([channel, { ...channel, name: "renamed" }], { file });
    await hold(second, "plumber");
    await logged(second, "notice sent");
    const waiting = () => second.store.findRecords({ kind: `notice_${nameOf("hook")}`, limit: 1 });
    await eventually(async () => expect(await waiting()).toEqual([]));
    expect(inbox.requests.map(({ status }) => status)).toEqual([410, 200]);
  });

  test("that was signed long ago is refused", async () => {
    const inbox = await receiver();
    await hold(
      await notifying([{ type: "webhook", url: inbox.url, secret }], {
        runtime: { clock: fakeClock(Date.now() - 600_000) },
      }),
    );
    const { body, headers } = await inbox.received(1);
    expect(() => verifyWebhook(secret, body, headers)).toThrow("five minutes");
  });

  test("tells of an unknown outcome, and each channel gets only what it asked for", async () => {
    const inbox = await receiver();
    const wishes = {
      all: {},
      ops: { events: ["attention"] },
      managers: { events: ["approval"], roles: ["manager"] },
      globex: { tenant: "globex" },
      wires: { tools: ["send_wire"] },
    };
    const server = await notifying(
      Object.entries(wishes).map(([name, wish]) => ({ type: "webhook", url: `${inbox.url}/${name}`, secret, ...wish })),
    );
    await hold(server, "x", 50);
    await hold(server, "x", 500);
    await server.as("alice").call("send_wire", { to: "x", amount: 1 });
    await logged(server, "notice sent", 6);
    await server.close();
    expect(
      inbox.requests.map(({ url, json }) => `${url.pathname} ${json.data.attention ?? "approval"}`).sort(),
    ).toEqual([
      "/all approval",
      "/all approval",
      "/all unknown",
      "/managers approval",
      "/ops unknown",
      "/wires unknown",
    ]);
  });
});

describe("the outbox", () => {
  test("outlives a restart, and a repeat has the same id", async () => {
    const inbox = await receiver();
    const channels = [{ type: "webhook", url: `${inbox.url}/path-is-a-credential`, secret }];
    const [file, clock] = [join(temporaryFolder(), "store.db"), fakeClock()];
    inbox.status = 500;
    const first = await notifying(channels, { file, runtime: { clock } });
    await hold(first);
    await logged(first, "tried again");
    await first.close();
    expect(JSON.stringify(first.logs)).not.toContain("path-is-a-credential");

    inbox.status = 200;
    await clock.jump(60_000);
    const nodes = await Promise.all([1, 2].map(() => notifying(channels, { file, runtime: { clock } })));
    await eventually(() => expect(nodes.flatMap(({ logs }) => logs).map(({ msg }) => msg)).toContain("notice sent"));
    for (const node of nodes) await node.close();
    expect(inbox.requests.map(({ status }) => status)).toEqual([500, 200]);
    expect(new Set(inbox.requests.map(({ headers }) => headers["webhook-id"])).size).toBe(1);
  });

  test("obeys Retry-After, follows no redirect, and gives up after three days", async () => {
    const [inbox, elsewhere, clock] = [await receiver(), await receiver(), fakeClock()];
    Object.assign(inbox, { status: 307, headers: { "retry-after": "120", location: elsewhere.url } });
    const server = await notifying([{ type: "slack", url: inbox.url }], { runtime: { clock, approvalTtlMs: 1e10 } });
    await hold(server);
    await logged(server, "tried again");
    expect(server.logs.find(({ waitMs }) => waitMs).waitMs).toBe(120_000);
    await eventually(async () => {
      await clock.jump(73 * 3_600_000);
      expect(server.logs.map(({ msg }) => msg)).toContain("a notice was given up");
    });
    expect(elsewhere.requests).toEqual([]);
  });

  test("drops a notice of what has been decided meanwhile", async () => {
    const [inbox, clock] = [await receiver(), fakeClock()];
    inbox.status = 503;
    const server = await notifying([{ name: "hook", type: "webhook", url: inbox.url, secret }], { runtime: { clock } });
    const waiting = () => server.store.findRecords({ kind: `notice_${nameOf("hook")}`, limit: 1 });
    const { approval } = await hold(server);
    await logged(server, "tried again");
    await server.as("bob").ok(`POST api/approvals/${approval.id}/reject`);
    expect(await waiting()).toHaveLength(1);
    await eventually(async () => {
      await clock.jump(60_000);
      expect(await waiting()).toEqual([]);
    });
    expect(inbox.requests).toHaveLength(1);
  });

  test("refuses channels that it could not tell apart, or that have no secret", async () => {
    const { runtime } = await serve();
    const channel = { type: "slack", url: "http://127.0.0.1/hook" };
    expect(() => notify({ runtime, url: site, channels: [channel, channel] })).toThrow("its own name");
    expect(() => notify({ runtime, url: site, channels: [{ ...channel, type: "webhook" }] })).toThrow("secret");
  });
});

describe("thirty holds at once", () => {
  async function flood(channels, nodes = 1) {
    const [path, clock] = [nodes > 1 ? join(temporaryFolder(), "store.db") : ":memory:", fakeClock()];
    const beforeStart = (runtime) => notify({ runtime, channels, url: site });
    const offices = [];
    while (offices.length < nodes)
      offices.push(await office({ path, clock, beforeStart, pay: { approval: { role: "manager" } } }));
    for (let cents = 1; cents <= 30; cents += 1) await offices[cents % nodes].pay(cents);
    return clock;
  }
  const callsIn = ({ json }) => Number(json.text.content.match(/^Approvals needed: (\d+)/)?.[1] ?? 1);

  test("reach a group from two nodes in a few posts, which count them all", async () => {
    const inbox = await receiver();
    const clock = await flood([{ type: "dingtalk", url: inbox.url }], 2);
    await eventually(async () => {
      await clock.jump(1000);
      expect(inbox.requests.reduce((sum, each) => sum + callsIn(each), 0)).toBe(30);
    });
    expect(inbox.requests.length).toBeLessThanOrEqual(6);
    const gathered = inbox.requests.find((each) => callsIn(each) > 1);
    expect(gathered.json.text.content).toMatch(/pay · alice × \d+\n.*\n.*#\/inbox$/);
  });

  test("reach a webhook one by one, ten at first", async () => {
    const inbox = await receiver();
    const clock = await flood([{ type: "webhook", url: inbox.url, secret }]);
    await inbox.received(10);
    await eventually(async () => {
      await clock.jump(1000);
      expect(new Set(inbox.requests.map(({ json }) => json.data.callId)).size).toBe(30);
    });
    expect(inbox.requests).toHaveLength(30);
  });

  test("all wait when the receiver asks for time", async () => {
    const inbox = Object.assign(await receiver(), { status: 429, headers: { "retry-after": "600" } });
    const clock = await flood([{ type: "wecom", url: inbox.url }]);
    await eventually(() => expect(inbox.requests).not.toEqual([]));
    inbox.status = 200;
    await eventually(async () => {
      await clock.jump(10_000);
      const taken = inbox.requests.filter(({ status }) => status === 200);
      expect(taken.reduce((sum, each) => sum + callsIn(each), 0)).toBe(30);
    });
    expect(inbox.requests.length).toBeLessThanOrEqual(7);
  });
});

describe("behind a backlog", () => {
  /** "acme:3" is the third principal of the tenant "acme". */
  const people = { get: (id) => ({ id, tenant: id.split(":")[0] }) };

  /** The notices wait in the store, until `send` starts a node that has background work. */
  async function backlog(channel, pay = {}) {
    const [inbox, path, clock] = [await receiver(), join(temporaryFolder(), "store.db"), fakeClock()];
    const beforeStart = (runtime) => notify({ runtime, channels: [{ url: inbox.url, ...channel }], url: site });
    const options = { path, clock, people, beforeStart, pay: { approval: { role: "manager" }, ...pay } };
    return { ...(await office({ ...options, background: false })), inbox, send: () => office(options) };
  }
  const hook = { name: "hook", type: "webhook", secret };
  const lostReply = {
    approval: ({ input }) => (input.cents === 0 ? "never" : { role: "manager" }),
    execute: () => Promise.reject(new Error("The reply was lost.")),
  };

  test.each([
    ["another owner's notice", () => "acme:1", [1, { who: "acme:2" }]],
    ["another tenant's notice", (n) => `acme:${n}`, [1, { who: "other:1" }]],
    ["a call for an operator", () => "acme:1", [0, { who: "acme:1" }]],
  ])("%s is in a webhook's first burst, and none is lost or repeated", async (_what, greedy, last) => {
    const { pay, inbox, send, clock, runtime } = await backlog(hook, lostReply);
    for (let n = 1; n <= 40; n++) await pay(n, { who: greedy(n) });
    const { callId } = await pay(...last);
    await send();
    await inbox.received(10);
    const told = () => inbox.requests.map(({ json }) => json.data.callId);
    expect(told()).toContain(callId);
    await eventually(async () => {
      await clock.jump(1000);
      expect(await kernelOf(runtime).store.findRecords({ kind: `notice_${nameOf("hook")}`, limit: 1 })).toEqual([]);
    });
    expect([told().length, new Set(told()).size]).toEqual([41, 41]);
  });

  test("the notices about one call go one after another, in their order", async () => {
    const approval = { role: "manager", remindEveryMs: hour };
    const { pay, inbox, send, clock } = await backlog(hook, { approval });
    const calls = [];
    for (let n = 1; n <= 15; n++) calls.push(await pay(n, { who: "acme:1" }));
    await clock.jump(hour);
    await send();
    await eventually(async () => {
      await clock.jump(1000);
      expect(inbox.requests).toHaveLength(30);
    });
    for (const { callId } of calls) {
      const about = inbox.requests.filter(({ json }) => json.data.callId === callId);
      expect(about.map(({ json }) => json.data.approval.why)).toEqual(["requested", "reminder"]);
    }
  });

  test("a group's first post names another owner", async () => {
    const { pay, inbox, send } = await backlog({ type: "wecom" });
    await Promise.all(Array.from({ length: 220 }, (_, n) => pay(n + 1, { who: "acme:1" })));
    await pay(1, { who: "acme:2" });
    await send();
    await inbox.received(2);
    expect(inbox.requests[0].json.text.content).toContain("acme:2");
  });

  test("a notice that an earlier release stored is sent", async () => {
    const { pay, inbox, send, runtime, clock } = await backlog({ ...hook, tools: ["other"] });
    const { callId } = await pay(1);
    const body = { callId, about: "approval", at: clock.now(), tries: 0 };
    const record = { kind: `notice_${nameOf("hook")}`, id: `${callId}_1`, version: 1, dueAt: clock.now(), body };
    await kernelOf(runtime).save([{ type: "record", record }]);
    await send();
    expect((await inbox.received(1)).json.data.callId).toBe(callId);
  });
});

describe("chat and mail", () => {
  test("a group hears of a requester's own confirmation only if it asks to", async () => {
    const inbox = await receiver();
    const server = await notifying([
      { type: "wecom", url: `${inbox.url}/group` },
      { type: "wecom", url: `${inbox.url}/own`, roles: ["self"] },
    ]);
    await hold(server, "x", 50);
    const { approval } = await hold(server, "x", 500);
    await logged(server, "notice sent", 2);
    await server.close();
    const posts = inbox.requests.map(({ url, body }) => `${url.pathname} ${body.includes(approval.id)}`);
    expect(posts.sort()).toEqual(["/group true", "/own false"]);
  });

  const markup = '<!channel> <at user_id="all"></at>\n[pay](https://other.example)';

  async function sentTo(channel, to = markup) {
    const inbox = await receiver();
    const { approval } = await hold(await notifying([{ url: `${inbox.url}/?key=k`, details: true, ...channel }]), to);
    const request = await inbox.received(1);
    expect(request.body).toContain(`${site}/#/inbox/${approval.id}`);
    expect(request.body).not.toContain("https://other.example");
    return request;
  }

  test("Slack gets others' text only in plain-text blocks", async () => {
    const { json } = await sentTo({ type: "slack" });
    expect(json.text).toBe("Approval needed: send_payment");
    expect(json.blocks.filter(({ text }) => text.text.includes("<!channel>")).map(({ text }) => text.type)).toEqual([
      "plain_text",
    ]);
  });

  test("Feishu gets a card, signed in its body", async () => {
    const { json, body } = await sentTo({ type: "feishu", secret, language: "zh" });
    expect(json).toMatchObject({
      msg_type: "interactive",
      card: { header: { title: { content: "待审批：send_payment" } } },
    });
    expect(json.sign).toBe(createHmac("sha256", `${json.timestamp}\n${secret}`).update("").digest("base64"));
    expect(json.timestamp).toMatch(/^\d{10}$/);
    expect(body).not.toContain("<");
  });

  test("DingTalk gets text, signed in its query", async () => {
    const { json, url } = await sentTo({ type: "dingtalk", secret });
    const { key, timestamp, sign } = Object.fromEntries(url.searchParams);
    expect([key, timestamp.length, sign]).toEqual([
      "k",
      13,
      createHmac("sha256", secret).update(`${timestamp}\n${secret}`).digest("base64"),
    ]);
    expect(json).toMatchObject({ msgtype: "text", text: { content: expect.stringContaining("Requested by: Alice") } });
  });

  test("WeCom gets text within its 2,048 bytes", async () => {
    const { json } = await sentTo({ type: "wecom", language: "zh" }, `<@all>${"长".repeat(5000)}`);
    expect(Buffer.byteLength(json.text.content)).toBeLessThan(2048);
    expect(json.text.content).not.toContain("<");
  });

  test.each([
    ["dingtalk", '{"errcode":310000,"errmsg":"sign not match"}', '{"errcode":0,"errmsg":"ok"}'],
    ["feishu", '{"code":19021,"msg":"sign not match"}', '{"code":0,"msg":"success"}'],
  ])("a refusal from %s with status 200 is tried again", async (type, refusal, success) => {
    const inbox = await receiver();
    inbox.reply = refusal;
    const server = await notifying([{ type, url: inbox.url }]);
    await hold(server);
    await logged(server, "tried again");
    expect(server.logs.find(({ cause }) => cause).cause).toContain("sign not match");
    inbox.reply = success;
    await logged(server, "notice sent");
  });

  test("mail is plain text, with the link", async () => {
    const mails = [];
    const smtp = new SMTPServer({
      disabledCommands: ["STARTTLS", "AUTH"],
      disableReverseLookup: true,
      onData: async (stream, { envelope }, done) => {
        mails.push({ envelope, ...(await PostalMime.parse(await buffer(stream))) });
        done();
      },
    });
    await once(smtp.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => smtp.close());
    const channel = {
      type: "mail",
      url: `smtp://127.0.0.1:${smtp.server.address().port}`,
      from: "cs@acme.example",
      to: ["bob@acme.example"],
    };
    const server = await notifying([{ ...channel, language: "zh", details: true }]);
    const { approval } = await hold(server, "x\r\nBcc: other@other.example");
    await logged(server, "notice sent");
    expect(mails).toMatchObject([
      { subject: "待审批：send_payment", text: expect.stringContaining(`${site}/#/inbox/${approval.id}`) },
    ]);
    expect(mails[0].html).toBeUndefined();
  });
});
