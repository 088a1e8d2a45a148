import { expect, test } from "vitest";
import { z } from "zod";
import { desktop, phone } from "./chromium.fixture.ts";
import { expectAccessible, office, open, press, see } from "./pages.fixture.ts";

const go = (page, hash) => page.goto(new URL(hash, page.url()).href);

function payTool(rules) {
  const paid = [];
  const input = z.object({ to: z.string(), amount: z.number() });
  return { paid, tool: { name: "pay", input, execute: ({ input }) => paid.push(input), ...rules } };
}

test("a chain shows where it stands, and a cover signs in someone's place", async () => {
  const { paid, tool } = payTool({ approval: { steps: [{ people: ["first"] }, { people: ["second"] }] } });
  const { signIn, propose } = await office({ more: [tool] });
  const { approval } = await propose("pay", { to: "Lyon", amount: 5 });
  const first = await signIn("first");
  await see(first, /Step 2 of 2.*Second Signer/);
  await press(first, "Approve");
  await see(first, "It now waits for someone else.");

  const second = await signIn("second", "#/controls");
  await press(second, "Arrange cover");
  await second.getByLabel("ID of who stands in").fill("stranger");
  await second.getByLabel("Until").fill(new Date(Date.now() + 3 * 86_400_000).toISOString().slice(0, 16));
  await press(second, "Confirm");
  await see(second, "Test Stranger signs for Second Signer");
  await press(await signIn("stranger", `#/inbox/${approval.id}`), "Approve");
  await see(first, "Approved and done.");
  await see(first, /Test Stranger.*Second Signer/);
  expect(paid).toHaveLength(1);
  await press(second, /^End$/);
  await see(second, "Nobody is covering for anyone.");
});

test("an approval is remembered for one recipient, within a budget, until it is revoked", async () => {
  const { paid, tool } = payTool({ approval: "self", remember: true });
  const budgets = [
    { name: "daily pay", amounts: { pay: ({ input }) => input.amount }, limit: 500, window: { ms: 86_400_000 } },
  ];
  const { signIn, propose } = await office({ more: [tool], budgets });
  await propose("pay", { to: "Lyon", amount: 0.1 });
  const page = await signIn("clerk");
  await press(page, "Don't ask again");
  await page.getByRole("combobox", { name: /^To/ }).selectOption("same");
  await expectAccessible(page);
  await press(page.getByRole("dialog"), "Approve");
  await see(page, "Approved and done.");
  expect((await propose("pay", { to: "Lyon", amount: 0.2 })).status).toBe("succeeded");
  expect((await propose("pay", { to: "Oslo", amount: 3 })).status).toBe("held");

  await open(page, "Controls");
  await see(page, "To: only Lyon");
  await see(page, "0.3 of 500");
  await expectAccessible(page);
  await press(page, "Revoke");
  await see(page, "No grant is in force.");
  expect((await propose("pay", { to: "Lyon", amount: 4 })).status).toBe("held");
  expect(paid).toHaveLength(2);
});

test("fifty like calls are one list with a total, and only what was listed and chosen is signed", async () => {
  const { signIn, propose, runtime, bank } = await office();
  const held = [];
  for (let place = 1; place <= 50; place++)
    held.push(await propose("refund_order", { order: `A-${place}`, amount: 10.1 }));
  const page = await signIn("first");
  await open(page, "Decide 50 together");
  await see(page, /^€505$/);
  await expectAccessible(page);
  await page.setViewportSize(phone.viewport);
  expect(await page.locator(".batch .table").evaluate((list) => list.scrollWidth - list.clientWidth)).toBe(0);
  await page.setViewportSize(desktop.viewport);
  await page.getByRole("checkbox").first().uncheck();
  await propose("refund_order", { order: "late", amount: 900 });
  await see(page, "Decide 51 together");
  await press(page, "Approve 49");
  await see(page.getByRole("dialog"), /^€494\.90$/);
  await runtime.as("clerk").edit(held[1].approval.id, { arguments: { order: "A-2", amount: 999 } });
  await press(page, "Confirm");
  await see(page, "48 decisions recorded. 1 not recorded");
  await expect.poll(() => bank.refunds.length, { timeout: 30_000 }).toBe(48);
  expect(bank.refunds.filter(({ order }) => ["A-1", "A-2", "late"].includes(order))).toEqual([]);

  await page.getByRole("checkbox").check();
  await press(page, "Reject 1");
  await press(page, "Confirm");
  await see(page, "49 decisions recorded.");
  expect((await runtime.as("clerk").inspect(held[0].callId)).error.code).toBe("REJECTED");
});

test("a pause is on every page with its reason, and what waited behind it runs on resume", async () => {
  const { signIn, propose, runtime, bank } = await office();
  const { approval } = await propose("refund_order", { order: "A-1", amount: 40 });
  const clerk = await signIn("clerk", `#/inbox/${approval.id}`);
  const operator = await signIn("operator", "#/controls");
  await press(operator, "Pause calls");
  await operator.getByRole("combobox", { name: "Tool" }).selectOption("refund_order");
  await operator.getByRole("textbox", { name: "Reason" }).fill("The agent is looping");
  await expectAccessible(operator);
  await press(operator.getByRole("dialog"), "Pause");
  await see(clerk, "Paused: Tool refund_order. The agent is looping");
  await runtime.as("first").approve(approval.id, approval);
  await see(clerk, "Approved. It waits for an operator to end a pause.");
  expect([bank.refunds, await clerk.getByRole("button", { name: "Resume" }).count()]).toEqual([[], 0]);

  await go(operator, "#/activity");
  await see(operator.getByRole("table"), "Paused");
  await expectAccessible(operator);
  await press(operator, "Resume");
  await press(operator, "Confirm");
  await see(clerk, "Approved and done.");
  expect(bank.refunds).toHaveLength(1);
});

test("a batch's total is in its field's own currency and unit", async () => {
  const input = z.object({ payment: z.object({ fen: z.number(), ccy: z.string() }), cost_center: z.number() });
  const fields = { "payment.fen": { label: "Sum", currencyField: "ccy", decimals: 2 } };
  const { signIn, propose } = await office({ more: [payTool({ approval: "self", input, fields }).tool] });
  for (const [fen, ccy] of [
    [150_000, "CNY"],
    [250_000, "CNY"],
    [900, "USD"],
  ]) {
    await propose("pay", { payment: { fen, ccy }, cost_center: 4100 });
  }
  const page = await signIn("clerk");
  await open(page, "Decide 2 together");
  await see(page, "CN¥4,000");
  expect(await page.getByText(/^Total/).allTextContents()).toEqual(["Total: Sum"]);
});

test("an approval tells a budget's use when the call was held from its use now", async () => {
  const { tool } = payTool({ approval: ({ input }) => (input.to === "Lyon" ? { role: "finance" } : "never") });
  const budgets = [{ name: "daily", amounts: { pay: ({ input }) => input.amount }, limit: 500, window: { ms: 1e8 } }];
  const { signIn, propose } = await office({ more: [tool], budgets });
  await propose("pay", { to: "Lyon", amount: 60 });
  await propose("pay", { to: "Oslo", amount: 100 });
  const page = await signIn("first");
  await see(page, "when this call was held, 0 of 500 was used and 500 was left");
  await see(page, "100 of 500 is used, and 400 is left.");
  await propose("pay", { to: "Bern", amount: 350 });
  await see(page, "450 of 500 is used, and 50 is left. This call does not fit.");
  await expectAccessible(page);
});
