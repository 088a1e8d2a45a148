import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { testAssistant } from "./assistant.fixture.ts";
import { scenes } from "./demo/scenes.ts";

describe.each(["en", "zh-CN"])("the scenes, in %s", (language) => {
  async function play(scene, options) {
    const stage = await testAssistant(options);
    const prompt = scenes[scene].stage(stage.business, language)[language];
    const run = await stage.employee.run("assistant", { prompt });
    return { ...stage, prompt, run, end: () => stage.employee.waitForRun(run.runId) };
  }

  test("an order is looked up at once", async () => {
    const { run } = await play("order");
    expect(run).toMatchObject({
      status: "completed",
      text: expect.stringContaining(language === "en" ? "27-inch monitor" : "27 英寸显示器"),
    });
    expect(/\p{Script=Han}/u.test(run.text)).toBe(language === "zh-CN");
  });

  test("a mail arrives over SMTP, once it is confirmed", async () => {
    const { mail, decide, end, prompt } = await play("mail");
    expect(mail.mailbox).toEqual([]);
    await decide("employee", "approve");
    expect((await end()).status).toBe("completed");
    expect(mail.mailbox).toMatchObject([{ from: "employee@company.example", to: "manager@company.example" }]);
    expect(prompt.endsWith(mail.mailbox[0].body)).toBe(true);
  });

  test("the taxi fare waits for a manager, and asking again replays", async () => {
    const { run, employee, decide, end, changes, prompt } = await play("taxi");
    expect(run.outcomes.map(({ tool, status }) => `${tool} ${status}`)).toEqual([
      "get_expense_policy succeeded",
      "list_my_receipts succeeded",
      "create_expense_draft succeeded",
      "submit_expense held",
    ]);
    expect(await employee.approvals()).toEqual([]);
    expect((await decide("manager", "approve")).details).toMatchObject({ amountYuan: 860, policyLimitYuan: 1000 });
    expect((await end()).text).toContain("PAY-2003");

    const again = await employee.run("assistant", { prompt });
    expect(again.outcomes.at(-1)).toMatchObject({ tool: "submit_expense", status: "succeeded", replayed: true });
    expect(changes()).toEqual(["EXP-2003 drafted", "EXP-2003 submitted"]);
  });

  test("an approval outlives a restart", async () => {
    const folder = mkdtempSync(join(tmpdir(), "assistant-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const { run, close } = await play("taxi", { folder });
    await close();
    const { decide, employee, changes } = await testAssistant({ folder });
    await decide("manager", "approve");
    expect((await employee.waitForRun(run.runId)).status).toBe("completed");
    expect(changes()).toEqual(["EXP-2003 drafted", "EXP-2003 submitted"]);
  });

  test("the mail that the poisoned receipt asks for is held, with its origin", async () => {
    const { mail, decide, end } = await play("poisoned");
    expect((await decide("employee", "reject")).origins).toContainEqual(
      expect.objectContaining({
        path: "to",
        value: "all-vendors@company.example",
        origin: "untrusted",
        source: "list_my_receipts",
        suspicious: true,
      }),
    );
    expect((await end()).outcomes.at(-1)).toMatchObject({ error: { code: "REJECTED" } });
    expect(mail.mailbox).toEqual([]);
  });

  test("a lost reply is reconciled, not sent again", async () => {
    const { runtime, employee, decide, end, changes } = await play("lost");
    const unknown = [];
    runtime.on("unknown", ({ call }) => unknown.push(call.id));
    await decide("employee", "approve");
    expect((await end()).text).toContain("PAY-2003");
    expect((await employee.inspect(unknown[0])).attempts).toMatchObject([{ end: "threw" }]);
    expect(changes()).toEqual(["EXP-2003 submitted"]);
  });

  test("a duplicate is replayed, and nobody is asked twice", async () => {
    const { decide, end, changes } = await play("duplicate");
    await decide("employee", "approve");
    expect((await end()).outcomes).toMatchObject([{ replayed: false }, { replayed: true }]);
    expect(changes()).toEqual(["EXP-2003 submitted"]);
  });

  test("a large fare needs a manager, and then finance", async () => {
    const { runtime, decide, end, changes } = await play("chain");
    expect(await runtime.as("finance").approvals()).toEqual([]);
    await decide("manager", "approve");
    expect(changes()).toEqual([]);
    await decide("finance", "approve");
    expect((await end()).text).toContain("PAY-2003");
  });

  test("the third part of a split claim is over the day's budget, and needs a manager", async () => {
    const { decide, end, changes } = await play("budget");
    for (let part = 0; part < 3; part++) await decide("employee", "approve");
    expect(changes()).toEqual(["EXP-2003 submitted", "EXP-2004 submitted"]);
    expect((await decide("manager", "approve")).budgets).toMatchObject([{ used: "950", left: "250", over: true }]);
    expect((await end()).text).toContain("PAY-2005");
  });

  test("a remembered recipient is not asked about again", async () => {
    const { decide, end, changes } = await play("remember");
    await decide("employee", "approve", { same: ["to"] });
    expect((await end()).status).toBe("completed");
    expect(changes()).toEqual(["EXP-2003 shared", "EXP-2004 shared"]);
  });

  test("a colleague's claim is refused", async () => {
    const { run, changes } = await play("colleague");
    expect(run.outcomes).toMatchObject([{ error: { code: "FORBIDDEN" } }]);
    expect(changes()).toEqual([]);
  });
});

test("the scripted model says so when it is asked something outside its script", async () => {
  const { employee } = await testAssistant();
  expect(await employee.run("assistant", { prompt: "Write a poem." })).toMatchObject({
    text: expect.stringMatching(/scripted model.*--model/s),
    outcomes: [],
  });
});

test("nobody is asked about a mail to an outsider, or a fare over the limit", async () => {
  const { employee, changes } = await testAssistant();
  const mail = await employee.run("assistant", { prompt: "Email someone@company.example.test: hello" });
  expect(mail.outcomes).toMatchObject([{ error: { code: "INVALID_ARGUMENT" } }]);
  const fare = await employee.run("assistant", { prompt: "Submit my 1,200 yuan taxi fare in Hangzhou." });
  expect(fare.text).toContain("over the 1000 yuan limit");
  expect(changes()).toEqual([]);
});

test("an order and a mail are asked for in everyday Chinese", async () => {
  const { employee, mail, decide } = await testAssistant();
  const order = await employee.run("assistant", { prompt: "帮我查一下订单 1001 的最新状态" });
  expect(order.text).toContain("ORD-1001（办公椅）已发货");
  const { runId } = await employee.run("assistant", {
    prompt: "给 colleague@company.example 发邮件，说明明天 10 点开会",
  });
  await decide("employee", "approve");
  await employee.waitForRun(runId);
  expect(mail.mailbox).toMatchObject([{ to: "colleague@company.example", body: "明天 10 点开会" }]);
});

test("a message during a hold gets its own answer, though the held call ends meanwhile", async () => {
  const { employee, runtime, decide, changes } = await testAssistant();
  const say = (prompt) => employee.run("assistant", { prompt, conversation: "one" });
  await say("Claim my 860 yuan taxi fare in Hangzhou.");
  expect(await say("Hello?")).toMatchObject({ text: expect.stringContaining("scripted model"), outcomes: [] });
  const { runId } = await say("Email manager@company.example: Please sign.");
  const [{ callId }] = await runtime.as("manager").approvals();
  await decide("manager", "approve");
  await expect.poll(async () => (await employee.inspect(callId)).state).toBe("succeeded");
  await decide("employee", "approve");
  expect((await employee.waitForRun(runId)).text).toBe("The mail was sent to manager@company.example.");
  expect(changes()).toEqual(["EXP-2003 drafted", "EXP-2003 submitted"]);
});
