import { DatabaseSync } from "@photostructure/sqlite";
import { describe, expect, test } from "vitest";
import { renderApproval, renderMessage, renderPreview } from "../core/model/text/index.ts";
import { localized, refuse } from "../index.ts";
import { Finance, gist, started, tempFile } from "./harness.fixture.ts";
import { answer, company, office } from "./rules.fixture.ts";

const both = (en, chinese) => ({ en, "zh-CN": chinese });
const worded = {
  approval: "self",
  title: both("Pay", "付款"),
  heading: both("Pay {cents} to {to}", "向 {to} 付款 {cents}"),
  fields: { cents: { label: both("Amount", "金额"), currency: "CNY", decimals: 2 } },
  preview: () => ({ scope: localized(both("Once", "一次")) }),
};
const payment = { to: "x", cents: 86_050 };

describe("a tool's wording", () => {
  test("is shown in each language, and the plain preview stays English", async () => {
    const { pay } = await office({ pay: worded });
    const { preview } = (await pay(86_050, { to: "x" })).approval;
    expect(preview.details).toEqual({ scope: "Once" });
    expect(renderPreview(preview, "en")).toMatchObject({
      heading: "Pay CN¥860.50 to x",
      details: { text: "Scope: Once" },
    });
    expect(renderPreview(preview, "zh-CN")).toMatchObject({
      heading: "向 x 付款 ¥860.50",
      arguments: [{ text: "x" }, { label: "金额", text: "¥860.50" }],
      details: { text: "范围：一次" },
    });
  });

  test.each(["一次", "金额", "向 {to} 付款"])("is signed in every language: %s", async (text) => {
    const path = tempFile();
    const { pay, approve, effects } = await office({ pay: worded, path });
    const held = await pay(5);
    const database = new DatabaseSync(path);
    database.prepare("update countersign_calls set body = replace(body, ?, '别的')").run(text);
    database.close();
    expect([answer(await approve("alice", held)), effects]).toEqual(["FORBIDDEN", []]);
  });

  test.each([
    ["is added", { approval: "self", preview: () => ({ scope: "Once" }) }, worded, "succeeded"],
    ["has other labels", worded, { ...worded, title: "Pay now", heading: undefined, fields: {} }, "succeeded"],
    [
      "says something else of the target in Chinese alone",
      worded,
      { ...worded, preview: () => ({ scope: localized(both("Once", "每月")) }) },
      "CONFLICT",
    ],
  ])("that %s while a call waits", async (_, before, after, ending) => {
    const [finance, path] = [new Finance(), tempFile()];
    const old = await started({ path, tools: [finance.payTool(before)] });
    const held = await old.call("pay", payment);
    await old.runtime.close();
    const next = await started({ path, tools: [finance.payTool(after)] });
    await next.approve("alice", held);
    expect(gist(await next.wait(held))).toContain(ending);
    expect(finance.effects).toHaveLength(ending === "succeeded" ? 1 : 0);
  });

  test("hides in a translation what it hides in the English", async () => {
    const preview = () => ({ code: localized(both("door 4711", "门禁 4711")) });
    const { pay } = await office({ pay: { approval: "self", preview, secrets: { hide: ["code"] } } });
    expect(JSON.stringify((await pay(5)).approval.preview)).not.toContain("4711");
  });

  test("is never taken from the arguments", async () => {
    const { pay } = await office({ pay: { approval: "self", preview: ({ input }) => input.cents } });
    const { details } = renderPreview((await pay(both("900", "9"))).approval.preview, "zh-CN");
    expect(details.fields.map(({ text }) => text)).toEqual(["900", "9"]);
  });

  test.each([
    [{ heading: "Pay {amount}" }, '"heading" has {amount}, which is no argument'],
    [{ title: { english: "Pay" } }, '"title" must be text, or text by language'],
    [{ fields: { cents: "Amount" } }, '"fields.cents" must be an object'],
    [{ fields: { cents: { currency: "RMB" } } }, '"fields.cents.currency" must be an ISO 4217 code'],
    [{ fields: { cents: { lable: "Amount" } } }, 'did you mean "label"'],
  ])("that is mistaken is named: %j", (wording, problem) => {
    expect(() => new Finance().payTool(wording)).toThrow(problem);
  });
});

describe("a refusal", () => {
  test("by a tool or the policy is given in each language, with no secret in any", async () => {
    const credentials = () => ({ token: "tok-9f8e7d6c5b4a" });
    const execute = () => refuse("CONFLICT", both("Closed.", "账户已关闭：tok-9f8e7d6c5b4a"));
    const policy = ({ input }) =>
      input.cents > 9 ? { decision: "deny", reason: both("Too much.", "太多了。") } : "allow";
    const { pay } = await office({ pay: { execute }, credentials, policy });
    const errors = [(await pay(5)).error, (await pay(10)).error];
    expect(errors.map(({ message }) => message)).toEqual(["Closed.", "Too much."]);
    expect(errors.map((error) => renderMessage(error, "zh-CN"))).toEqual(["账户已关闭：[redacted]", "太多了。"]);
  });

  test("by the runtime has a code and values", async () => {
    const { pay, as, wait } = await office({ pay: { approval: "self" } });
    const held = await pay(5);
    await as("alice").reject(held.approval.id, { reason: "金额不对" });
    const { error } = await wait(held);
    expect(error.phrase).toEqual({ code: "rejected", values: { reason: "金额不对" } });
    expect([error.message, renderMessage(error, "zh-CN")]).toEqual([
      "A person rejected this call: 金额不对",
      "此调用已被驳回：金额不对",
    ]);
  });
});

test("a chain's signers and an editor are shown by their display names", async () => {
  const people = company();
  people.set("bob", { ...people.get("bob"), attributes: { name: both("Bob", "小波") } });
  people.set("dora", { ...people.get("dora"), attributes: { name: "多拉" } });
  const approval = { steps: [{ people: ["dora", "drew"] }, { role: "finance", count: 2 }] };
  const { pay, as, runtime } = await office({
    pay: { approval },
    people,
    roleNames: { finance: both("Finance", "财务") },
  });
  const held = await pay(5, { who: "bob" });
  await as("bob").edit(held.approval.id, { arguments: { to: "y", cents: 6 } });
  const [edited] = await as("dora").approvals();
  expect(renderApproval(edited, "zh-CN", { names: await runtime.displayNames(edited) })).toMatchObject({
    requester: "小波",
    warnings: [{ text: "修改人：小波。" }],
    awaited: [
      { state: "waiting", text: "第 1 步（共 2 步）：还需多拉或drew 签署" },
      { state: "later", text: "第 2 步（共 2 步）：随后由 2 位财务签署" },
    ],
  });
});
