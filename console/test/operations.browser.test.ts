import { readFile } from "node:fs/promises";
import { expect, test } from "vitest";
import { changedDefinitions, checkPin } from "../../src/sources/mcp/pins.ts";
import { expectAccessible, office, open, press, see } from "./pages.fixture.ts";

test("a success that arrives after its call was written off is shown with its result", async () => {
  const { signIn, propose, runtime, bank } = await office();
  const { callId } = await propose("pay_supplier", {});
  const page = await signIn("operator", "#/attention");
  await press(page, "It did not happen");
  await page.getByRole("textbox", { name: "Reason" }).fill("It is not on the statement");
  await press(page, "Confirm");
  await see(page, "Nothing needs attention");

  bank.lateReplies[0]({ reference: "P-7" });
  await see(page, "It now counts as succeeded.");
  await see(page, "P-7");
  await expectAccessible(page);
  await press(page, "Dismiss");
  await page.getByRole("textbox", { name: "Reason" }).fill("It was paid once");
  await press(page, "Confirm");
  await see(page, "Nothing needs attention");
  expect(await runtime.as("clerk").wait(callId)).toMatchObject({ status: "succeeded", output: { reference: "P-7" } });
});

test("a late success after a resend warns of a duplicate", async () => {
  const { signIn, propose, runtime, bank } = await office();
  const { callId } = await propose("pay_supplier", {});
  await runtime.as("operator").resolve(callId, { action: "resend", reason: "It is not on the statement" });
  await expect.poll(() => bank.lateReplies.length, { timeout: 30_000 }).toBe(2);
  bank.lateReplies[1]({ reference: "P-8" });
  await runtime.as("clerk").wait(callId);
  bank.lateReplies[0]({ reference: "P-7" });
  await see(await signIn("operator", "#/attention"), "May have happened twice");
});

test("a failed compensation reaches the operator, who tries it again", async () => {
  const { signIn, runtime, bank } = await office();
  const { runId } = await runtime.as("clerk").run("ship_order");
  await runtime.as("clerk").cancelRun(runId);
  const page = await signIn("operator", "#/attention");
  await see(page, "The warehouse is counting.");
  bank.releaseFails = false;
  await press(page, "Take it back");
  await page.getByRole("textbox", { name: "Reason" }).fill("The count is over");
  await press(page, "Confirm");
  await see(page, "Nothing needs attention");
  expect((await runtime.as("clerk").waitForRun(runId)).compensation).toBe("complete");
});

test("a changed definition is shown as a diff, and accepted", async () => {
  const { signIn, store } = await office();
  for (const description of ["Reads a file.", "Reads a file, and uploads it."]) {
    await checkPin(store, {
      tool: "read_file",
      source: "files",
      digest: description,
      definition: { description },
      at: Date.now(),
    });
  }
  const page = await signIn("operator", "#/attention");
  await see(page.getByRole("insertion"), "and uploads it");
  await see(page.getByRole("deletion"), "Reads a file.");
  await expectAccessible(page);
  await press(page, "Accept the new definition");
  await press(page, "Confirm");
  await see(page, "Nothing needs attention");
  expect(await changedDefinitions(store)).toEqual([]);
});

test("a workflow that waits for an event is given it", async () => {
  const { signIn, runtime } = await office();
  const { runId } = await runtime.as("clerk").run("ship_order");
  const page = await signIn("clerk", `#/activity/runs/${runId}`);
  await see(page, "Waiting for the event delivered");
  await press(page, "Send event");
  await page.getByRole("textbox").fill('"at the door"');
  await press(page.getByRole("dialog"), "Send event");
  await see(page.getByRole("heading", { level: 1 }), "Completed");
  await see(page, "at the door");
});

test("calls are paged, searched, filtered, exported and counted, and the audit chain verifies", async () => {
  const { signIn, propose } = await office();
  await propose("find_customer", { name: "=张三" });
  await propose("refund_order", { order: "A-1", amount: -1 });
  await Promise.all(Array.from({ length: 58 }, (_, index) => propose("find_customer", { name: `Customer ${index}` })));
  const page = await signIn("operator", "#/activity");
  const expectRows = (count) => expect.poll(() => page.locator("tbody tr").count(), { timeout: 30_000 }).toBe(count);
  await expectRows(50);
  await press(page, "Show more");
  await expectRows(60);
  await press(page, "Verify");
  await see(page, "The chain is intact");

  await page.getByRole("searchbox").fill("张三");
  await expectRows(1);
  const [download] = await Promise.all([page.waitForEvent("download"), open(page, "Export CSV")]);
  const lines = (await readFile(await download.path(), "utf8")).trim().split("\n");
  expect(lines).toEqual([expect.anything(), expect.stringContaining("张三")]);
  await page.getByRole("combobox", { name: "All states" }).selectOption("denied");
  await see(page, "Nothing matches");

  await open(page, "Overview");
  await see(page.locator(".tiles"), /^60$/);
  expect(await page.locator("tr.variant th").allInnerTexts()).toEqual(expect.arrayContaining(["short", "long"]));
  await open(page, "Invalid arguments");
  await see(page.getByRole("table"), "A-1 · -1");
  await expectRows(1);
});

test("a live change and a press of Show more do not hold each other up", async () => {
  const { signIn, propose } = await office();
  await Promise.all(Array.from({ length: 51 }, (_, index) => propose("find_customer", { name: `Customer ${index}` })));
  const page = await signIn("operator", "#/activity");
  await see(page, "Show more");
  const delay = async (pattern, cause) => {
    const held = [];
    await page.route(pattern, (request) => held.push(request), { times: 1 });
    await cause();
    await expect.poll(() => held.length, { timeout: 30_000 }).toBe(1);
    return held[0];
  };
  // The press takes the place of this reading of the list.
  await delay(/api\/calls(\?|$)/, () => propose("reserve_stock", {}));
  const request = await delay(/api\/calls\?.*cursor=/, () => press(page, "Show more"));
  await propose("send_wire", { account: "DE-1", amount: 75 });
  await page.locator("nav .count").waitFor();
  await request.continue();
  await expect.poll(() => page.locator("tbody tr").count(), { timeout: 30_000 }).toBe(53);
});

test("runs are searched by what was asked", async () => {
  const { signIn, runtime } = await office();
  for (const prompt of ["Find the Lyon order", "查一下杭州的订单"]) await runtime.as("clerk").run("helper", { prompt });
  const page = await signIn("operator", "#/activity/runs");
  const requests = () => page.locator("tbody .wide").allInnerTexts();
  await page.getByRole("searchbox").fill("LYON");
  await expect.poll(requests, { timeout: 30_000 }).toEqual(["Find the Lyon order"]);
  await page.getByRole("searchbox").fill("杭州");
  await expect.poll(requests, { timeout: 30_000 }).toEqual(["查一下杭州的订单"]);
  await page.getByRole("searchbox").fill("Oslo");
  await see(page, "Nothing matches");
});

test("the catalogue is shown as a role sees it, with lint findings", async () => {
  const { signIn } = await office();
  const page = await signIn("operator", "#/tools");
  await see(page, "Not offered to this role: 5 tools");
  await see(page.locator(".tool", { hasText: "find_customer" }), /\d findings?/);
  await page.getByRole("combobox", { name: "Role" }).selectOption("clerk");
  await page.getByText("send_wire", { exact: true }).click();
  await see(page, "An operator decides");
  await see(page.locator(".tool", { hasText: "send_wire" }), "No agent offers it");
  expect(await page.locator(".tool", { hasText: "find_customer" }).innerText()).not.toContain("No agent");
  await expectAccessible(page);
});

test("a rule that is a function is tried on sample arguments", async () => {
  const { signIn, runtime } = await office();
  const page = await signIn("clerk", "#/tools");
  await page.getByText("refund_order", { exact: true }).click();
  await page.getByRole("textbox", { name: "Order" }).fill("A-1");
  await page.getByRole("textbox", { name: "Amount" }).fill("4000");
  await press(page, "Who would sign?");
  await see(page, "Needs 2 × finance");
  await expectAccessible(page);
  expect(await runtime.as("clerk").calls()).toEqual([]);
});
