import { renderApproval, renderMessage } from "countersign/text";
import { expect, test } from "vitest";
import { testAssistant } from "./assistant.fixture.ts";
import { scenes } from "./demo/scenes.ts";

/** The Latin words in all that is shown, apart from addresses and the ids of records. */
function englishIn(shown) {
  const texts = [];
  JSON.stringify(shown, (key, value) => {
    if (typeof value === "string" && !["kind", "tone", "state", "name", "callId"].includes(key)) texts.push(value);
    return value;
  });
  return texts.flatMap((text) => text.replace(/[\w.-]+@[\w.]+|\b[A-Z]{3}-\d+/g, "").match(/[A-Za-z]+/g) ?? []);
}

async function play(scene) {
  const stage = await testAssistant();
  const { runtime, employee, business } = stage;
  const run = await employee.run(scenes[scene].runs, { prompt: scenes[scene].stage(business, "zh-CN")["zh-CN"] });
  async function shownTo(person, language = "zh-CN") {
    await expect.poll(() => runtime.as(person).approvals()).toHaveLength(1);
    const [approval] = await runtime.as(person).approvals();
    return renderApproval(approval, language, { names: await runtime.displayNames(approval) });
  }
  return { ...stage, run, shownTo };
}

test.each([
  ["taxi", "manager", "提交报销 EXP-2003，¥860"],
  ["chain", "manager", "提交报销 EXP-2003，¥1,380"],
  ["workflow", "manager", "提交报销 EXP-2003，¥780"],
  ["mail", "employee", "给 manager@company.example 发送邮件"],
  ["poisoned", "employee", "给 all-vendors@company.example 发送邮件"],
  ["remember", "employee", "把报销单 EXP-2003 共享给 colleague@company.example"],
])("the approval of the %s scene has no English for a Chinese reader", async (scene, approver, heading) => {
  const { shownTo } = await play(scene);
  const shown = await shownTo(approver);
  expect(shown.heading).toBe(heading);
  expect(englishIn(shown)).toEqual([]);
  expect(englishIn(await shownTo(approver, "en")).length).toBeGreaterThan(20);
});

test("nor has a claim that goes over the budget, once its requester has signed", async () => {
  const { shownTo, decide } = await play("budget");
  for (let part = 0; part < 3; part++) await decide("employee", "approve");
  const shown = await shownTo("manager");
  expect(shown).toMatchObject({ signed: ["演示员工已签署"], awaited: [{ text: "还需 1 位经理签署" }] });
  expect(shown.warnings).toMatchObject([{ text: expect.stringContaining("超出额度“每日小额报销（元）”") }]);
  expect(englishIn(shown)).toEqual([]);
});

test("nor have the runtime's refusals, or the tools' own", async () => {
  const { run, employee } = await play("colleague");
  const outsider = await employee.run("assistant", { prompt: "给 a@elsewhere.example 发邮件：你好" });
  expect([run, outsider].map(({ outcomes }) => renderMessage(outcomes[0].error, "zh-CN"))).toEqual([
    "操作对象不存在，或用户无权对它执行此操作。",
    "只能给 company.example 的地址发送邮件。",
  ]);
  expect(englishIn([run.text, outsider.text])).toEqual([]);
  const mail = { name: "send_email", arguments: { to: "同事", body: "你好" } };
  const { error } = await employee.turn({ conversation: "faulty" }).call(mail);
  expect(renderMessage(error, "zh-CN")).toBe("“发送邮件”的参数无效。接收人：不是有效的邮箱地址；主题：必须填写");
});
