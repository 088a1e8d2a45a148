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
