import { ModelError } from "countersign";
import { scriptedModel } from "countersign/testing";
import { expect, test } from "vitest";
import { expectAccessible, office, open, press, see } from "./pages.fixture.ts";

test("the language and the theme are remembered", async () => {
  const page = await (await office()).signIn("clerk");
  const background = () => page.evaluate("getComputedStyle(document.body).backgroundColor");
  await see(page, "Nothing to decide");
  const light = await background();
  await press(page, "Dark theme");
  await press(page, "中文");
  await page.reload();
  await see(page, "没有待你审批的调用");
  expect(await page.locator("html").getAttribute("lang")).toBe("zh-CN");
  expect(await background()).not.toBe(light);
});

test("it works under a base path", async () => {
  const { signIn, propose, bank } = await office({ handler: { basePath: "/admin/agents" } });
  await propose("refund_order", { order: "A-1", amount: 40 });
  const page = await signIn("first");
  await press(page, "Approve");
  await see(page, "Approved and done.");
  expect(new URL(page.url()).pathname).toBe("/admin/agents/");
  expect(bank.refunds).toHaveLength(1);
});

test("a slow page shows that it is loading, and a failed one offers to try again", async () => {
  const page = await (await office()).signIn("clerk");
  let fail: () => void;
  const failing = new Promise<void>((resolve) => (fail = resolve));
  await page.route("**/api/catalogue", async (route) => {
    await failing;
    await route.fulfill({ status: 502, body: "<h1>Bad gateway</h1>" });
  });
  await open(page, "Tools");
  await page.getByRole("status", { name: "Loading" }).waitFor();
  fail();
  await see(page, "HTTP 502");
  await expectAccessible(page);
  await page.unroute("**/api/catalogue");
  await press(page, "Try again");
  await see(page, "refund_order");
});

test("offline, it keeps what it has and says so, then catches up", async () => {
  const { signIn, propose, bank } = await office();
  await propose("refund_order", { order: "A-1", amount: 40 });
  const page = await signIn("first");
  await page.getByRole("button", { name: "Approve" }).waitFor();
  await page.context().setOffline(true);
  await see(page, "Connection lost.");
  await press(page, "Approve");
  await see(page, "The server did not answer");
  await expectAccessible(page);

  await propose("refund_order", { order: "B-2", amount: 41 });
  await page.context().setOffline(false);
  await see(page, "B-2 · 41");
  await page.getByText("Connection lost.").waitFor({ state: "detached" });
  expect(bank.refunds).toEqual([]);
});

test("a message whose answer was lost keeps its text, and runs once when it is sent again", async () => {
  const { signIn, runtime } = await office();
  const page = await signIn("clerk", "#/playground");
  await page.route(
    "**/api/runs",
    async (route) => {
      await route.fetch();
      await route.abort();
    },
    { times: 1 },
  );
  await page.getByRole("textbox").fill("Hi");
  await press(page, "Send");
  await see(page, "The server did not answer");
  await press(page, "Send");
  await expect.poll(() => page.getByRole("textbox").inputValue(), { timeout: 30_000 }).toBe("");
  await see(page.getByRole("log"), "Hello.");
  expect(await page.locator(".bubble").allInnerTexts()).toEqual(["Hi"]);
  expect(await runtime.as("clerk").runs()).toHaveLength(1);
});

test("an answer is shown as it arrives, and can be stopped", async () => {
  const model = {
    ...scriptedModel([]),
    respond({ onText, signal }) {
      onText("The first words");
      return new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
    },
  };
  const { signIn, runtime } = await office({ model });
  const page = await signIn("clerk", "#/playground");
  await page.getByRole("textbox").fill("你好");
  await page.getByRole("textbox").dispatchEvent("keydown", { key: "Enter", isComposing: true });
  expect(await page.getByRole("textbox").inputValue()).toBe("你好");
  await page.keyboard.press("Enter");
  await see(page, "The first words");
  await press(page, "Stop");
  await see(page, "Stopped");
  expect(await runtime.as("clerk").runs()).toMatchObject([{ reason: "cancelled" }]);
});

test("messages that queue behind a hung answer share one connection, and Stop ends that answer", async () => {
  let asked = 0;
  const quick = scriptedModel(() => "Hello.");
  const model = {
    ...quick,
    respond: (request) =>
      asked++ > 0
        ? quick.respond(request)
        : new Promise((_, reject) => request.signal.addEventListener("abort", () => reject(request.signal.reason))),
  };
  const { signIn, runtime } = await office({ model });
  const page = await signIn("clerk", "#/playground");
  for (let sent = 1; sent <= 7; sent++) {
    await page.getByRole("textbox").fill(`Message ${sent}`);
    await page.keyboard.press("Enter");
    await expect.poll(() => page.getByRole("textbox").inputValue(), { timeout: 30_000 }).toBe("");
  }
  await page.reload();
  await see(page, "Message 7");
  await press(page, "Stop");
  await expect.poll(() => page.locator(".answer").count(), { timeout: 60_000 }).toBe(6);
  const reasons = (await runtime.as("clerk").runs()).map(({ reason }) => reason);
  expect(reasons).toEqual([...Array(6).fill("finished"), "cancelled"]);
});

test("a failed answer gives its cause and is tried again, Markdown is drawn, and a closed tab's chat is kept", async () => {
  let isDown = true;
  const answer =
    "**Paid**\n\n| Order |\n| - |\n| A-1 |\n\n[Pay](https://far.example/x) ![seal](https://far.example/s.png) &#x202E;";
  const model = scriptedModel(() => {
    if (isDown) throw new ModelError("unauthorized", "401");
    return answer;
  });
  const first = await (await office({ model })).signIn("clerk", "#/playground");
  await first.getByRole("textbox").fill("Was A-1 paid?");
  await press(first, "Send");
  await see(first, "The model's provider refused the server's key");
  isDown = false;
  await press(first, "Retry");
  await see(first.getByRole("cell"), "A-1");
  await see(first, "Pay (https://far.example/x) seal (https://far.example/s.png) ⟨U+202E⟩");
  expect(await first.locator(".answer :is(a, img)").count()).toBe(0);

  const page = await first.context().newPage();
  await page.goto(first.url());
  await first.close();
  await see(page.locator(".answer strong"), "Paid");
  await press(page, "New chat");
  await see(page, "Try an agent");
  await page.getByRole("combobox", { name: "Chats" }).selectOption({ index: 1 });
  await see(page.locator(".answer strong"), "Paid");
  await expectAccessible(page);
});

test("a call in a finished chat follows the stored call", async () => {
  const wire = { name: "send_wire", arguments: { account: "DE-1", amount: 75 } };
  const { signIn, runtime } = await office({
    agent: { tools: ["send_wire"] },
    model: scriptedModel(({ turnStep }) => (turnStep ? "Sent." : { calls: [wire] })),
  });
  const page = await signIn("clerk", "#/playground");
  await page.getByRole("textbox").fill("Wire 75 to DE-1");
  await press(page, "Send");
  await see(page, "An operator must now find out");
  const [{ runId }] = await runtime.as("clerk").runs();
  await runtime.as("clerk").cancelRun(runId);
  await see(page, "Stopped");
  const [{ id }] = await runtime.as("clerk").calls();
  await runtime.as("operator").resolve(id, { action: "applied", reason: "On the statement" });
  await see(page.locator(".chat-call .badge"), "Succeeded");
  await see(page, "Test Operator chose “It happened”: On the statement");
});

test("a console that was loaded on a full inbox can leave it", async () => {
  const { signIn, propose } = await office();
  const { approval } = await propose("refund_order", { order: "A-1", amount: 40 });
  const page = await signIn("first", "#/inbox");
  for (const name of ["Controls", "Activity", "Tools"]) {
    await page.waitForURL(`**/#/inbox/${approval.id}`);
    await open(page.getByRole("navigation"), name);
    await see(page.getByRole("heading", { level: 1 }), name);
    expect(new URL(page.url()).hash).toBe(`#/${name.toLowerCase()}`);
    await open(page.getByRole("navigation"), "Inbox");
  }
});
