import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { localized } from "../../index.ts";
import { fakeClock } from "../../quality/testing/index.ts";
import { Finance } from "../../runtime/harness.fixture.ts";
import { company, day, hour, office } from "../../runtime/rules.fixture.ts";
import { eventually, temporaryFolder } from "../http/server.fixture.ts";
import { connectChat, jsonLog } from "../index.ts";
import { feishuStandIn, slackStandIn } from "./stand-ins.fixture.ts";

const site = "https://approvals.example";
const listed = ["alice", "bob", "carol", "fay", "dora", "dave", "eve"];

async function chatting(service, { approval = { role: "manager" }, pay, app, ...options } = {}) {
  const logs = [];
  const log = jsonLog({ write: (line) => logs.push(JSON.parse(line)) });
  const people = Object.fromEntries(listed.map((name) => [name, service.idOf(name)]));
  const apps = [{ ...service.settings, people, timeZone: "Asia/Shanghai", ...app }];
  const beforeStart = (runtime) => connectChat({ runtime, apps, url: site, log });
  const stage = await office({ pay: { approval, ...pay }, beforeStart, ...options });
  const accepted = () => logs.filter((line) => line.accepted).length;
  /** Time passes while it waits, for what is paced or only found by looking. */
  const inTime = (check, stepMs = 1000) => eventually(() => stage.clock.jump(stepMs).then(check));
  const count = (name, step) =>
    logs.filter((line) => line.principal === name && line.step === step && !line.cause).length;
  return {
    ...{ ...stage, logs, inTime },
    /** Their nth message, once its sender has recorded it. */
    async card(name, nth = 1) {
      await inTime(() => expect(count(name, "send") + count(name, "gather")).toBeGreaterThanOrEqual(nth));
      return service.nth(service.idOf(name), nth);
    },
    shows: (message, text) => inTime(() => expect(message.text).toMatch(text)),
    click(name, message, action, more) {
      const before = accepted();
      return service.click(service.idOf(name), message, action, { isAccepted: () => accepted() > before, ...more });
    },
  };
}

const services = [
  ["Feishu", feishuStandIn],
  ["Slack", slackStandIn],
];

describe.each(services)("%s", (_, standIn) => {
  test("each manager gets the whole preview, one approves, the call runs once and every card says so", async () => {
    const service = await standIn();
    const pay = { irreversible: true, preview: ({ input }) => ({ account: `of ${input.to}` }) };
    const { card, click, shows, effects, errors, events, ...stage } = await chatting(service, { pay });
    const held = await stage.pay(860, { to: "landlord" });
    const [bobs, carols] = [await card("bob"), await card("carol")];
    for (const part of ["alice", "landlord", "860", "Account: of landlord", "undone", "GMT+8"])
      expect(bobs.text).toContain(part);
    expect(bobs.link).toBe(`${site}/#/inbox/${held.approval.id}`);
    const carolsAsSent = { ...carols };

    expect(await click("bob", bobs, "approve")).toBe("success");
    for (const each of [bobs, carols]) await shows(each, /^Approved: .*It ran on.*bob/s);
    expect([bobs.presses, carols.presses]).toEqual([{}, {}]);
    expect(await click("carol", carolsAsSent, "approve")).toMatch("out of date: Approved");
    expect(effects).toHaveLength(1);
    expect(await events(held.callId)).toContainEqual(expect.objectContaining({ type: "approved", by: "bob" }));
    expect(service.messages).toHaveLength(2);
    expect(errors).toEqual([]);
  });

  test("a rejection needs a reason, which the model and the other approvers get", async () => {
    const service = await standIn();
    const { card, click, shows, pay, wait, effects } = await chatting(service);
    const held = await pay(5, { to: "landlord" });
    const [bobs, carols] = [await card("bob"), await card("carol")];
    expect(await click("bob", bobs, "reject", { reason: "  " })).toMatch("Write a reason");
    expect(await click("bob", bobs, "reject", { reason: "没有发票" })).toBe("success");
    expect((await wait(held)).error).toMatchObject({ code: "REJECTED", message: expect.stringContaining("没有发票") });
    await shows(carols, /^Rejected by bob: .*没有发票/s);
    expect(effects).toEqual([]);

    expect(bobs.text).not.toContain("like this one");
    await pay(5, { to: "landlord" });
    expect((await card("carol", 2)).text).toContain("⚠ A call like this one was rejected on");
  });

  test("a forwarded card, a copy, an unlisted user, a lost role and a repeated event decide nothing", async () => {
    const service = await standIn();
    const { card, click, pay, people, ops } = await chatting(service);
    const { callId } = await pay(5);
    const bobs = { ...(await card("bob")) };
    expect(await click("carol", bobs, "approve")).toMatch("sent to someone else");
    expect(await click("carol", bobs, "reject", { reason: "no" })).toMatch("sent to someone else");
    expect(await click("bob", { ...bobs, id: "copy" }, "approve")).toMatch("is a copy");
    expect(await click("stranger", bobs, "approve")).toMatch(`add ${service.idOf("stranger")}`);

    const bob = people.get("bob");
    people.set("bob", { ...bob, roles: [] });
    expect(await click("bob", bobs, "approve", { event: "same" })).toMatch("Nothing was decided");
    people.set("bob", bob);
    expect(await click("bob", bobs, "approve", { event: "same" })).toMatch("handled already");
    expect(await ops.inspect(callId)).toMatchObject({ state: "held", approval: { signedBy: [] } });
  });

  test("others' text stays text, and what a card can't show whole is approved only in the console", async () => {
    const service = await standIn();
    const { card, click, pay, ops } = await chatting(service, { pay: { heading: "Pay {to}" } });
    const to = '<!channel> <at id="all"></at> [pay](https://other.example)';
    await pay(5, { to, note: `first\nCents: 1\u202e\n${"长".repeat(3500)}end` });
    const whole = await card("bob");
    expect(whole.marked).toEqual([]);
    expect(whole.text).not.toMatch(/https:\/\/|^Cents: 1|\u202e/m);
    expect(whole.text.match(/长/g)).toHaveLength(3500);
    expect(whole.text).toMatch(/│ Cents: 1⟦U\+202E⟧.*end/s);
    expect(Object.keys(whole.presses)).toEqual(["approve", "reject"]);
    if (service.settings.type === "feishu") expect(whole.text).not.toContain("<");

    const { callId } = await pay(5, { note: "长".repeat(9000) });
    const cut = await card("bob", 2);
    expect(cut.text).toContain("can't show all");
    expect(Object.keys(cut.presses)).toEqual(["reject"]);
    const approve = JSON.parse(JSON.stringify(cut.presses.reject).replace("reject", "approve"));
    expect(await click("bob", { ...cut, presses: { approve } }, "approve")).toMatch("only in the console");
    expect((await ops.inspect(callId)).state).toBe("held");
  });

  test("an outage and a rate limit delay a card, and a refused preview gives one with only the link", async () => {
    const service = await standIn();
    const { card, pay, logs } = await chatting(service, { approval: { people: ["bob"] } });
    service.faults.push("down", "rate");
    await pay(5, { to: "landlord" });
    expect((await card("bob")).text).toContain("landlord");
    service.faults.push("content");
    await pay(5, { to: "plumber" });
    const brief = await card("bob", 2);
    expect(brief.text).not.toContain("plumber");
    expect(brief.presses.approve).toBeUndefined();
    expect(service.messages).toHaveLength(2);
    expect(logs.filter(({ msg }) => msg.includes("tried again"))).toHaveLength(2);
  });

  test("a lost connection is made again, and closing the runtime ends it", async () => {
    const service = await standIn();
    const { card, click, pay, runtime } = await chatting(service);
    await pay(5);
    const bobs = await card("bob");
    await service.socket();
    service.hangUp();
    await eventually(() => expect(service.opened).toBe(2));
    expect(await click("bob", bobs, "approve")).toBe("success");
    await runtime.close();
    await eventually(() => expect(service.sockets.clients.size).toBe(0));
  });

  test("wrong credentials are logged by their cause, and never by their value", async () => {
    const service = await standIn();
    const { pay, logs } = await chatting(service, { app: service.wrong });
    await pay(5);
    const causeOf = (text) => logs.find(({ msg }) => msg.includes(text)).cause;
    await eventually(() =>
      expect([causeOf("trouble"), causeOf("not delivered")].join("\n")).toMatch(/auth.*\n.*invalid/),
    );
    expect(JSON.stringify(logs)).not.toContain("-wrong");
  });
});

test("cards follow a chain, a reminder, an escalation and a cover, and end when the approval expires", async () => {
  const service = await feishuStandIn();
  const timing = { remindEveryMs: 3 * hour, escalate: { afterMs: 4 * hour, to: { role: "director" } } };
  const approval = { steps: [{ people: ["bob"] }, { role: "finance" }], ...timing };
  const { card, click, shows, pay, clock, as } = await chatting(service, { approval });
  await pay(5);
  const bobs = await card("bob");
  expect(service.messages).toHaveLength(1);
  expect(await click("bob", bobs, "approve")).toBe("success");
  await shows(bobs, /^Signed: .*finance/s);
  const first = await card("fay");
  const firstAsSent = { ...first };

  await clock.jump(3 * hour);
  const second = await card("fay", 2);
  await shows(first, /^Replaced by a newer card/);
  expect(await click("fay", firstAsSent, "approve")).toMatch("latest card");
  await clock.jump(hour);
  const doras = await card("dora");
  await as("fay").cover({ by: "dave", until: new Date(clock.now() + 2 * day).toISOString() });
  await clock.jump(30_000);
  const daves = await card("dave");
  expect(daves.text).toContain("in place of fay");

  await clock.jump(day);
  for (const each of [bobs, second, doras, daves]) await shows(each, /^Expired: /);
  expect(new Set(service.messages.map(({ user }) => user))).toEqual(
    new Set(["ou_bob", "ou_fay", "ou_dora", "ou_dave"]),
  );
});

test("an edit ends the old card, and a requester's confirmation goes to them alone", async () => {
  const service = await feishuStandIn();
  const { card, click, shows, pay, as, effects, wait } = await chatting(service, { approval: "self" });
  const held = await pay(5, { to: "landlord" });
  const old = await card("alice");
  const asSent = { ...old };
  await as("alice").edit(held.approval.id, { arguments: { to: "landlord", cents: 7 } });
  await shows(old, /^Replaced by an edit/);
  expect(await click("alice", asSent, "approve")).toMatch("out of date");
  expect(await click("alice", await card("alice", 2), "approve")).toBe("success");
  await wait(held);
  expect(effects).toHaveLength(1);
  expect(service.messages.map(({ user }) => user)).toEqual(["ou_alice", "ou_alice"]);
});

test("someone who has lost their role learns no more, and one who can't be looked up only that it is over", async () => {
  const [service, people, unreachable] = [await feishuStandIn(), company(), new Set()];
  const principal = (id) => (unreachable.has(id) ? Promise.reject(new Error("No answer.")) : people.get(id));
  const { card, shows, pay, ops } = await chatting(service, { principal });
  const { approval } = await pay(5, { to: "landlord" });
  const [bobs, carols] = [await card("bob"), await card("carol")];
  people.set("bob", { ...people.get("bob"), roles: [] });
  unreachable.add("carol");
  expect(await ops.reject(approval.id, { digest: "an older one" })).toMatchObject({ error: { code: "CONFLICT" } });
  await ops.reject(approval.id, { reason: "a private matter", digest: approval.digest });
  await shows(bobs, /^No longer awaits you\n[^\n]*$/);
  await shows(carols, /^Rejected by ops/);
  expect(carols.text).not.toContain("private");
});

test("a card for a call that was held again, with another preview, decides nothing", async () => {
  const service = await feishuStandIn();
  const budgets = [
    {
      name: "daily",
      amounts: { pay: ({ input }) => input.cents },
      limit: 10,
      window: { ms: day },
      over: { role: "manager" },
    },
  ];
  const { card, click, shows, pay, approve, wait, effects } = await chatting(service, { budgets });
  const [first, second] = [await pay(6), await pay(7)];
  const old = await card("carol", 2);
  const asSent = { ...old };
  await approve("bob", first);
  await wait(first);
  await approve("bob", second);
  await shows(old, /^Changed since/);
  for (const action of ["approve", "reject"])
    expect(await click("carol", asSent, action, { reason: "no" })).toMatch("out of date");
  expect((await card("carol", 3)).text).toMatch("daily");
  expect(effects).toHaveLength(1);
});

test("a rule that asks for a recent sign-in sends its approver to the console", async () => {
  const { card, pay } = await chatting(await feishuStandIn(), {
    approval: { role: "manager", signedInWithinMs: hour },
  });
  await pay(5);
  expect(await card("bob")).toMatchObject({ text: expect.stringContaining("recent sign-in") });
  expect(Object.keys((await card("bob")).presses)).toEqual(["reject"]);
});

test("each reader gets the card in their own language", async () => {
  const people = company();
  people.set("alice", { ...people.get("alice"), attributes: { name: { en: "Alice", "zh-CN": "李爱丽" } } });
  people.set("carol", { ...people.get("carol"), attributes: { locale: "en_GB" } });
  const pay = {
    heading: { en: "Pay {cents}", "zh-CN": "付款 {cents}" },
    fields: {
      to: { label: { en: "Payee", "zh-CN": "收款人" } },
      cents: { label: { en: "Amount", "zh-CN": "金额" }, currency: "CNY", decimals: 2 },
    },
    preview: () => localized({ en: "Rent for March", "zh-CN": "三月房租" }),
    irreversible: true,
  };
  const roleNames = { manager: { en: "manager", "zh-CN": "经理" } };
  const { card, ...stage } = await chatting(await feishuStandIn(), { app: { language: "zh" }, people, pay, roleNames });
  await stage.pay(86_000, { to: "房东" });
  const [bobs, carols] = [await card("bob"), await card("carol")];
  expect(bobs.title).toBe("待审批：付款 ¥860");
  expect(bobs.text).toMatch(/李爱丽.*经理.*无法撤销.*收款人.*三月房租/s);
  expect(bobs.text.replace(/Countersign|GMT/g, "")).not.toMatch(/[a-z]/i);
  expect(carols.text).toMatch(/^Approval needed: Pay .*Rent for March/s);
});

test("thirty holds give a few cards and one message for the rest, whose cards follow as others are decided", async () => {
  const service = await feishuStandIn();
  const { card, click, pay, inTime } = await chatting(service, { approval: { people: ["bob"] } });
  for (let cents = 1; cents <= 30; cents += 1) await pay(cents);
  const cards = () => service.messages.filter(({ presses }) => presses.approve);
  const gathered = () => service.messages.map(({ title }) => Number(title.match(/^Approvals needed: (\d+)/)?.[1] ?? 0));
  await inTime(() => expect(gathered().reduce((sum, each) => sum + each, cards().length)).toBeGreaterThanOrEqual(30));
  await inTime(() => expect(cards()).toHaveLength(5));
  const { length } = service.messages;
  expect(length).toBeLessThanOrEqual(7);
  await card("bob", length);
  expect(await click("bob", cards()[0], "approve")).toBe("success");
  expect((await card("bob", length + 1)).presses.approve).toBeDefined();
});

test("cards outlive a restart, two nodes send each once, and a decision by a process with no app shows", async () => {
  const service = await feishuStandIn();
  const shared = { path: join(temporaryFolder(), "store.db"), clock: fakeClock(), finance: new Finance() };
  const first = await chatting(service, shared);
  await first.pay(1);
  const [bobs, carols] = [await first.card("bob"), await first.card("carol")];
  await first.runtime.close();

  const plain = await office({ ...shared, pay: { approval: { role: "manager" } } });
  const missed = await plain.pay(2);
  const nodes = await Promise.all([1, 2].map(() => chatting(service, shared)));
  const [{ click, shows, inTime }] = nodes;
  await inTime(() => expect(service.messages).toHaveLength(4), 10);
  await eventually(() => expect(service.sockets.clients.size).toBe(2));
  expect(await click("bob", bobs, "approve")).toBe("success");
  await shows(carols, /It ran on/);
  await plain.ops.reject(missed.approval.id, { reason: "twice" });
  await shows(await service.nth("ou_bob", 2), /^Rejected by ops/);
  expect(service.messages).toHaveLength(4);
  expect(shared.finance.effects).toHaveLength(1);
  expect(nodes.flatMap(({ errors }) => errors)).toEqual([]);
});

test("Feishu is answered while a slow directory is still being asked, and a late refusal follows as a message", async () => {
  const [service, people] = [await feishuStandIn(), company()];
  let gate: Promise<void> | undefined;
  const principal = (id) => (gate ? gate.then(() => people.get(id)) : people.get(id));
  const { card, click, pay } = await chatting(service, { approval: { people: ["bob"] }, principal });
  await pay(5);
  const bobs = await card("bob");
  let open = () => {};
  gate = new Promise((resolve) => (open = resolve));
  expect(await click("bob", bobs, "reject", { reason: "" })).toBe("info");
  open();
  expect((await service.nth("ou_bob", 2)).text).toMatch("Write a reason");
});

test("settings that could not work, or that would let one person sign twice, are refused", async () => {
  const [{ runtime }, { settings }] = [await office(), await slackStandIn()];
  const app = { ...settings, people: { bob: "UBOB" } };
  const connect =
    (...apps) =>
    () =>
      connectChat({ runtime, apps, url: site });
  expect(connect({ ...app, people: { bob: "UBOB", carol: "UBOB" } })).toThrow("already bob");
  expect(connect({ ...app, people: { bob: "@bob" } })).toThrow("member id");
  expect(connect({ ...app, botToken: app.appToken })).toThrow("xoxb-");
  expect(connect({ ...app, timeZone: "Beijing" })).toThrow("Asia/Shanghai");
  expect(connect(app, app)).toThrow("name of its own");
  expect(connect(app, { ...app, name: "again" })).toThrow("listed twice");
});
