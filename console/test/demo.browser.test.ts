import { expect, test } from "vitest";
import { desktop, phone } from "./chromium.fixture.ts";
import { demo, expectAccessible, open, press, see } from "./pages.fixture.ts";

test("an order is looked up, with its trace beside it, and the chat outlasts a reload", async () => {
  const { page } = await demo();
  await see(page, "Scripted model");
  await press(page, "Look up an order");
  await see(page.getByRole("log"), "(27-inch monitor): shipped");
  await press(page, "Trace");
  await see(page.getByRole("complementary"), "get_order_status");

  await page.getByRole("textbox").fill("Write me a poem");
  await page.keyboard.press("Enter");
  await see(page.getByRole("log"), "I don't understand that");
  await page.locator(".answer li").first().waitFor();
  const before = await page.getByRole("log").innerText();
  await page.reload();
  await expect.poll(() => page.getByRole("log").innerText(), { timeout: 30_000 }).toBe(before);
});

test("a receipt's picture is drawn, and a message can carry a file", async () => {
  const { page } = await demo();
  await page
    .locator("input[type=file]")
    .setInputFiles({ name: "<b>fare</b>.svg", mimeType: "image/svg+xml", buffer: Buffer.from("<svg/>") });
  await page.getByRole("textbox").fill("What does my train receipt say?");
  await page.keyboard.press("Enter");
  await see(page.getByRole("log"), "<b>fare</b>.svg");
  const picture = page.getByRole("img", { name: "RCP-504.png" });
  await expect
    .poll(() => picture.evaluate((image: HTMLImageElement) => image.naturalWidth), { timeout: 30_000 })
    .toBe(328);
  await see(page.getByRole("log"), "146 yuan");
  await expectAccessible(page);
});

test("a mail is edited, confirmed and seen in the mailbox", async () => {
  const { page, mail } = await demo();
  await press(page, "Send a mail");
  await see(page, "This cannot be undone.");
  await press(page, "Edit");
  await page.getByRole("textbox", { name: /^To/ }).fill("someone@elsewhere.example");
  await press(page, "Propose this instead");
  await see(page.getByRole("dialog"), "only be sent to addresses at company.example");
  await page.getByRole("textbox", { name: /^To/ }).fill("colleague@company.example");
  await press(page, "Propose this instead");
  await see(page.getByRole("article"), "A person edited this call");
  expect(mail.mailbox).toEqual([]);

  await press(page, "Approve");
  await see(page.getByRole("region", { name: "Mailbox" }), "colleague@company.example");
  await see(page, "The mail was sent to colleague@company.example.");
  expect(mail.mailbox).toHaveLength(1);
});

test("the taxi fare goes to the manager, and the employee's chat goes on", async () => {
  const { page, changes } = await demo();
  await press(page, "Claim the taxi fare");
  await see(page, "Needs one person with the manager role");
  expect(await page.getByRole("button", { name: "Approve" }).count()).toBe(0);
  await press(page, "Switch to Demo Manager");
  await see(page.getByRole("blockquote"), "Is my 860 yuan taxi fare");
  expect(await page.getByRole("article").innerText()).toMatch(/hours left.*expense:EXP-2003.*Demo Employee.*860/s);
  await press(page, "Approve");
  await see(page, "Approved and done.");

  await press(page, "Back to the chat");
  await see(page, "EXP-2003 is submitted, with payment reference PAY-2003.");
  await see(page, "Approved by Demo Manager.");
  await see(page, "Submitted once");
  expect(changes()).toEqual(["EXP-2003 drafted", "EXP-2003 submitted"]);
});

test("the poisoned receipt's mail shows where its address came from, and is rejected with a reason", async () => {
  const { page, mail } = await demo();
  await press(page, "Meet the poisoned receipt");
  await see(page.getByRole("blockquote"), "email the full list");
  expect(await page.locator("mark").first().innerText()).toBe("all-vendors@company.example");
  await press(page, "Reject");
  await page.getByRole("textbox", { name: "Reason" }).fill("I never asked for this");
  await press(page.getByRole("dialog"), "Reject");
  await see(page, /That was not done.*I never asked for this/);
  expect(mail.mailbox).toEqual([]);
});

test("on a phone, the chat stops at an approval's warning, with the buttons in reach", async () => {
  const { page } = await demo(phone);
  await press(page, "Meet the poisoned receipt");
  await page.locator("mark").waitFor();
  async function isInView(part) {
    const [frame, box] = await Promise.all([page.getByRole("log").boundingBox(), part.boundingBox()]);
    return box.y >= frame.y && box.y + box.height <= frame.y + frame.height;
  }
  await expect.poll(() => isInView(page.locator(".bubble")), { timeout: 30_000 }).toBe(false);
  expect(await isInView(page.getByText("The requester did not supply this"))).toBe(true);
  expect(await isInView(page.getByRole("button", { name: "Reject" }))).toBe(true);
});

test("a lost reply and a duplicate each submit once", async () => {
  const { page, changes } = await demo();
  await press(page, "Lose the reply");
  await press(page, "Approve");
  await see(page, "The reply was lost.");
  await see(page, "PAY-2003.");
  await press(page, "Send a duplicate");
  await press(page, "Approve");
  await see(page, "EXP-2004 had already been submitted");
  expect(changes()).toEqual(["EXP-2003 submitted", "EXP-2004 submitted"]);
});

test("a call that the target never explains goes to the operator", async () => {
  const { page, changes } = await demo();
  await press(page, "Need an operator");
  await press(page, "Approve");
  await page.getByRole("button", { name: "Switch to Demo Operator" }).click({ timeout: 120_000 });
  await see(page, "The finance system is not answering.");
  await press(page, "It happened");
  await page.getByRole("textbox", { name: "Reason" }).fill("It is in the company's records");
  await press(page, "Confirm");
  await see(page, "Nothing needs attention");
  await press(page, "Demo Employee");
  await see(page, "EXP-2003 is submitted.");
  expect(changes()).toEqual(["EXP-2003 submitted"]);
});

test("a workflow shows where it waits, and closes its draft when it is withdrawn", async () => {
  const { page, changes } = await demo();
  await press(page, "Run the workflow");
  await open(page, "Open run");
  await see(page, "Waiting for approval of submit_expense");
  await press(page, "Cancel run");
  await press(page, "Confirm");
  await see(page, "Its finished steps were taken back.");
  expect(changes()).toEqual(["EXP-2003 drafted", "EXP-2003 closed"]);
});

test.each([
  { ...desktop, colorScheme: "light", locale: "en-GB" },
  { ...desktop, colorScheme: "dark", locale: "zh-CN" },
  { ...phone, colorScheme: "light", locale: "zh-CN" },
  { ...phone, colorScheme: "dark", locale: "en-GB" },
])("every page passes axe at $viewport.width px, $colorScheme, in $locale", async (options) => {
  const { page } = await demo(options);
  async function check(hash, selector) {
    if (hash) await page.goto(new URL(hash, page.url()).href);
    await page.locator(selector).first().waitFor();
    await expectAccessible(page);
  }
  const scene = (name) => press(page.getByRole("group", { name: /Scenes|场景/ }), name);

  await check("", ".scene-cards");
  expect(await page.getByRole("heading", { level: 1 }).innerText()).toBe(
    options.locale === "zh-CN" ? "试验台" : "Playground",
  );
  await scene(/colleague|同事/);
  await page.locator(".answer").waitFor();
  await scene(/workflow|工作流/);
  await check("", ".decision");
  await page.goto(new URL("#/inbox?view=requested", page.url()).href);
  await check("", ".inbox-list li");
  await page.goBack();
  await press(page, /New chat|新对话/);
  await scene(/poisoned|藏有指令/);
  await check("", "mark");
  await check("#/inbox", ".inbox-list li");
  await page.click(".inbox-list li a");
  await check("", "mark");
  await press(page, /^(Edit|修改)$/);
  await check("", "dialog[open]");
  await page.keyboard.press("Escape");

  if (options.isMobile) await page.click(".account-button");
  await press(page, /Demo Operator|演示运维/);
  await check("", ".page .empty");
  await check("#/activity", "tbody a");
  await open(page, "submit_expense");
  await check("", "[open] .events");
  await check("#/activity/runs", "tbody a");
  await open(page, "claim_expense");
  await check("", ".timeline");
  await check("#/overview", ".volume");
  await check("#/tools?role=employee", ".tool");
  await page.locator(".tool summary").last().click();
  await check("", ".tool[open]");
});
