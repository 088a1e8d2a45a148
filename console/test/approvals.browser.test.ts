import { scriptedModel } from "countersign/testing";
import { expect, test } from "vitest";
import { z } from "zod";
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
  await see(page.getByRole("article"), /^€900$/);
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
    ["1,000", "Amount must be a number"],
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
  expect(await focused()).toBe("Approved and done.");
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
    "Controls",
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
  await see(late, "That link has been used");
  await expectAccessible(late);
});

test("a rejection that loses a race or meets an ended session says so, and keeps its text", async () => {
  const { signIn, propose, runtime, listener } = await office();
  const [raced, late] = [
    await propose("refund_order", refund),
    await propose("refund_order", { ...refund, amount: 41 }),
  ];
  const page = await signIn("first", `#/inbox/${raced.approval.id}`);
  const dialog = page.getByRole("dialog");
  const reason = page.getByRole("textbox", { name: "Reason" });
  await press(page, "Reject");
  await reason.fill("Too much");
  await runtime.as("second").approve(raced.approval.id, raced.approval);
  await see(page, "Approved and done.");
  await press(dialog, "Reject");
  await see(dialog, "already been decided");
  expect(await reason.inputValue()).toBe("Too much");
  await press(dialog, "Go back");

  await open(page, "Next");
  await press(page, "Reject");
  await reason.fill("   ");
  await press(dialog, "Reject");
  expect(await reason.evaluate((field: HTMLTextAreaElement) => field.validationMessage)).toContain("more than spaces");
  await reason.fill("No receipt");
  await page.context().clearCookies();
  await press(dialog, "Reject");
  await see(dialog, "You are signed out, so this was not done.");
  await see(page, "Sign in to Countersign");
  const other = await page.context().newPage();
  await other.goto(await listener.signInLink("first"));
  await expect.poll(() => new URL(other.url()).hash, { timeout: 30_000 }).toBe(`#/inbox/${late.approval.id}`);
  await page.getByText("Sign in to Countersign").waitFor({ state: "detached" });
  await press(dialog, "Reject");
  await see(page, "Rejected by First Signer: No receipt");

  const again = await propose("refund_order", { ...refund, amount: 41 });
  await page.goto(new URL(`#/inbox/${again.approval.id}`, page.url()).href);
  await see(page, "A call like this was rejected before");
  await see(page, "Rejected by First Signer: No receipt");
});

test("a double click is one request", async () => {
  const { signIn, propose } = await office();
  await propose("refund_order", refund);
  const page = await signIn("first");
  const posts = [];
  page.on("request", (request) => request.method() === "POST" && posts.push(request.url()));
  await page
    .getByRole("button", { name: "Approve" })
    .evaluate((button: HTMLElement) => [button.click(), button.click()]);
  await see(page, "Approved and done.");
  expect(posts).toHaveLength(1);
});

test("an edit's fields fit the schema, its cost is said first, and its changes are shown", async () => {
  const input = z.object({
    to: z.string(),
    cc: z.string().nullable(),
    copies: z.number().default(1),
    body: z.string(),
  });
  const letter = { name: "post_letter", input, approval: { role: "finance", count: 2 }, execute: () => ({}) };
  const { signIn, propose, runtime } = await office({ more: [letter] });
  const { approval } = await propose("post_letter", { to: "Lyon", cc: null, body: "Dear all" });
  await runtime.as("second").approve(approval.id, approval);
  const page = await signIn("first");
  await press(page, "Edit");
  await see(page, "You will not be able to approve your own edit.");
  await see(page, "The 1 signature given so far will be lost.");
  expect(await page.getByRole("textbox", { name: "Copies" }).inputValue()).toBe("1");
  await press(page, "Propose this instead");
  await see(page, "Nothing was changed.");
  await page.getByRole("textbox", { name: "Cc" }).fill("Oslo");
  await page.getByRole("textbox", { name: "Body" }).fill("Dear all\n");
  await see(page.getByRole("insertion"), "Dear all↵");
  await expectAccessible(page);
  await press(page, "Propose this instead");
  await see(page, "What First Signer changed");
  expect(await page.getByRole("deletion").allInnerTexts()).toEqual(["None", "Dear all"]);
  const [edited] = await runtime.as("clerk").calls({ states: ["held"] });
  expect(edited.arguments).toEqual({ to: "Lyon", cc: "Oslo", body: "Dear all\n" });
});

test("a bad sign-in link is explained to someone who is already signed in", async () => {
  const { signIn, listener } = await office();
  const page = await signIn("clerk");
  await page.goto((await listener.signInLink("first", { next: "#/tools" })).replace("token=", "token=x"));
  await see(page, /was not copied whole\. You are still signed in as Test Clerk\./);
  await see(page, "refund_order");
});
