import { scriptedModel } from "countersign/testing";
import { expect, test } from "vitest";
import { phone } from "./chromium.fixture.ts";
import { expectAccessible, office, open, press, see, visit } from "./pages.fixture.ts";

const refund = { order: "A-1", amount: 40 };

test("a request arrives live, and runs once two people have signed", async () => {
  const { signIn, propose, bank } = await office();
  const first = await signIn("first");
  await see(first, "Nothing to decide");
  const { approval } = await propose("refund_order", { ...refund, amount: 4000 }, "Refund A-1 in full");
  await see(first, "Needs 2 people with the finance role");
  await expect.poll(() => first.title()).toBe("(1) Inbox · Countersign");
  await press(first, "Approve");
  await see(first, "Needs one person with the finance role");
  expect(bank.refunds).toEqual([]);

  const second = await signIn("second", `#/inbox/${approval.id}`, phone);
  await see(second, "First Signer signed");
  await second.getByRole("button", { name: "Approve" }).tap();
  await see(first, "Approved and done.");
  expect(bank.refunds).toHaveLength(1);
});

test("a page that missed an edit can't approve either version", async () => {
  const { signIn, propose, bank, runtime } = await office();
  const { approval } = await propose("refund_order", refund);
  const page = await signIn("first", "#/tools");
  await page.route("**/api/events", () => {});
  await page.goto(new URL(`#/inbox/${approval.id}`, page.url()).href);
  await page.reload();
  await page.getByRole("button", { name: "Approve" }).waitFor();

  await runtime.as("second").edit(approval.id, { arguments: { ...refund, amount: 900 } });
  await press(page, "Approve");
  await see(page, "Replaced by an edit.");
  expect(await runtime.as("first").approvals()).toMatchObject([{ preview: { arguments: { amount: 900 } } }]);
  expect(bank.refunds).toEqual([]);
  await open(page, "See the edited call");
  await see(page.getByRole("article"), /^900$/);
});

test("an approval of a target that has since changed runs nothing, and says so", async () => {
  const { signIn, propose, bank } = await office();
  await propose("refund_order", refund);
  const page = await signIn("first");
  await see(page, "5000");
  bank.balance = 10;
  await press(page, "Approve");
  await see(page, /Nothing ran\./);
  expect(bank.refunds).toEqual([]);
});

test("an edit keeps what was not touched, and names a value that it can't read", async () => {
  const { signIn, propose, runtime } = await office();
  await propose("refund_order", { ...refund, note: "two\r\nlines " });
  const page = await signIn("first");
  await press(page, "Edit");
  for (const [typed, message] of [
    ["1,000", "Amount must be JSON"],
    ["12345678901234567890", "too many digits"],
  ]) {
    await page.getByRole("textbox", { name: "Amount" }).fill(typed);
    await press(page, "Propose this instead");
    await see(page, message);
  }
  await page.getByRole("textbox", { name: "Amount" }).fill("12.5");
  await press(page, "Propose this instead");
  await see(page, /Replaced by an edit|A person edited this call/);
  expect(await page.getByRole("button", { name: "Approve" }).count()).toBe(0);
  const [edited] = await runtime.as("clerk").calls({ states: ["held"] });
  expect(edited.arguments).toEqual({ order: "A-1", amount: 12.5, note: "two\r\nlines " });
});

test("text that only looks like a secret is shown, and outlasts an edit", async () => {
  const { signIn, propose, runtime, bank } = await office();
  const note = "postgres://app:hunter2@db.example/orders";
  await propose("refund_order", { ...refund, note });
  const page = await signIn("first");
  await see(page.getByRole("article"), note);
  await press(page, "Edit");
  await page.getByRole("textbox", { name: "Amount" }).fill("12");
  await press(page, "Propose this instead");
  await see(page, /Replaced by an edit|A person edited this call/);
  const [{ id, digest, callId }] = await runtime.as("second").approvals();
  for (const signer of ["second", "clerk"]) await runtime.as(signer).approve(id, { digest });
  await runtime.as("clerk").wait(callId);
  expect(bank.refunds).toEqual([{ ...refund, amount: 12, note }]);
});

test.each([
  ["Password", { password: "hunter2" }],
  ["Note", { note: "postgres://app:other@db.example/orders \u202E" }],
])("an edit never sends back a marker in place of the %s", async (label, given) => {
  const { signIn, propose, runtime } = await office();
  const { approval } = await propose("refund_order", { ...refund, ...given });
  const page = await signIn("first");
  await press(page, "Edit");
  await page.getByRole("textbox", { name: "Amount" }).fill("12");
  await press(page, "Propose this instead");
  await see(page, `${label} holds a secret that is not shown.`);
  expect(await page.content()).not.toContain("hunter2");
  expect(await runtime.as("first").approvals()).toMatchObject([{ id: approval.id }]);
});

test("the keyboard alone reaches an approval and decides it", async () => {
  const { signIn, propose, bank } = await office();
  await propose("refund_order", refund);
  const page = await signIn("first");
  await page.getByRole("button", { name: "Approve" }).waitFor();
  const focused = () => page.evaluate("document.activeElement.textContent.trim()");
  async function tabTo(name, key = "Tab") {
    for (let presses = 0; presses < 12 && (await focused()) !== name; presses++) await page.keyboard.press(key);
    expect(await focused()).toBe(name);
    await page.keyboard.press("Enter");
  }
  await tabTo("Skip to content");
  await tabTo("Reject");
  await page.getByRole("dialog").waitFor();
  await page.keyboard.press("Escape");
  await expect.poll(focused).toBe("Reject");
  await tabTo("Approve", "Shift+Tab");
  await see(page, "Approved and done.");
  expect(bank.refunds).toEqual([refund]);
});

test("markup, links and hidden characters stay text wherever they are shown", async () => {
  const markup = `<img src="/planted.png"> ![x](/planted.png) <a href="/planted">link</a> \u202Egnp.exe ${"W".repeat(300)}`;
  const script = ({ turnStep }) =>
    turnStep ? markup : { calls: [{ name: "find_customer", arguments: { name: markup } }] };
  const { signIn, propose } = await office({ model: scriptedModel(script) });
  const { approval, callId } = await propose("refund_order", { ...refund, note: markup }, markup);
  const page = await signIn("clerk", `#/inbox/${approval.id}`, phone);
  async function expectOnlyText() {
    await see(page, '<img src="/planted.png">');
    expect(await page.locator("[src*=planted], [href*=planted]").count()).toBe(0);
    expect(await page.locator("main").textContent()).not.toContain("\u202E");
    await expectAccessible(page);
  }
  await expectOnlyText();
  await page.goto(new URL(`#/activity/calls/${callId}`, page.url()).href);
  await expectOnlyText();
  await open(page, "Playground");
  await page.getByRole("textbox").fill(markup);
  await press(page, "Send");
  await page.locator(".answer").waitFor();
  await page.click(".chat-call summary");
  await expectOnlyText();
});

test("people see only what is theirs, and a sign-in link works once", async () => {
  const { signIn, propose, listener } = await office();
  const { approval } = await propose("refund_order", refund);
  const stranger = await signIn("stranger", `#/inbox/${approval.id}`);
  await see(stranger, "it is not yours to see");
  expect(await stranger.getByRole("navigation").getByRole("link").allInnerTexts()).toEqual([
    "Inbox",
    "Activity",
    "Tools",
    "Playground",
  ]);
  await open(stranger, "Activity");
  await see(stranger, "No calls yet");
  await press(stranger, "Sign out");
  await see(stranger, "Sign in to Countersign");

  const link = await listener.signInLink("first");
  await see(await visit(link), "Refund order");
  const late = await visit(link);
  await see(late, "That link has been used or has expired.");
  await expectAccessible(late);
});
