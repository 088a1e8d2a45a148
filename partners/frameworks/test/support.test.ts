// The support example, and with it "countersign/react", in Chromium. Its model is scripted.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import axe from "axe-core";
import { launchChromium } from "../../../console/test/chromium.fixture.ts";
import { openSupportDesk } from "../../../examples/support/server.ts";

const browser = await launchChromium();
after(() => browser.close());

async function openDesk(t) {
  const desk = await openSupportDesk();
  const context = await browser.newContext({ viewport: { width: 900, height: 900 } });
  context.setDefaultTimeout(30_000);
  const errors = [];
  t.after(async () => {
    await context.close();
    await desk.close();
    assert.deepEqual(errors, []);
  });
  async function visit(query) {
    const page = await context.newPage();
    page.on("pageerror", (error) => errors.push(error.message));
    await page.goto(`${desk.url}/?${query}`);
    return page;
  }
  const refunded = () => [...desk.shop.refunds.values()].map(({ amountYuan }) => amountYuan);
  return { ...desk, visit, refunded, mei: await visit("as=mei") };
}

const button = (within, name) => within.getByRole("button", { name, exact: true });
const card = (page, name) => page.getByRole("article", { name });
const reads = (within, text) => within.getByText(text).first().waitFor();
const isIdle = (page) => page.locator("[role=log][aria-busy=false]").waitFor({ state: "attached" });

async function say(page, text) {
  await isIdle(page);
  await page.getByLabel("Message").fill(text);
  await button(page, "Send").click();
}

/** Set SCREENSHOTS to a folder to keep a picture of each page that is checked. */
async function isAccessible(page, name) {
  if (process.env.SCREENSHOTS)
    await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png`, fullPage: true });
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate("axe.run()");
  assert.deepEqual(
    violations.flatMap(({ id, nodes }) => nodes.map(({ target }) => `${id}: ${target}`)),
    [],
  );
  assert.ok(await page.evaluate("document.documentElement.scrollWidth <= innerWidth"));
}

test("two partial refunds are confirmed in turn, and survive a reload and regenerate", async (t) => {
  const { mei, refunded } = await openDesk(t);
  await reads(mei, "Model: scripted");
  await say(mei, "Refund ¥40 for a chipped cup and ¥25 for late delivery on order 1001");
  await reads(mei, "Waiting for an earlier change");
  assert.equal(await button(mei, "Approve").count(), 1);
  await isAccessible(mei, "queued");

  await button(card(mei, "Refund CN¥40"), "Approve").press("Enter");
  await reads(card(mei, "Refund CN¥25"), "Needs your decision");
  assert.equal(await mei.evaluate("document.activeElement.textContent.trim()"), "Done.");
  await mei.reload();
  await button(card(mei, "Refund CN¥25"), "Approve").click();
  await reads(mei, "¥65 of ¥180 refunded");
  await reads(mei, "¥115 can still be refunded");

  await button(mei, "Regenerate").click();
  await button(mei, "Stop").waitFor();
  await isIdle(mei);
  assert.equal(await mei.getByText("¥65 of ¥180 refunded").count(), 1);
  assert.deepEqual([await mei.getByRole("article").count(), refunded()], [2, [40, 25]]);

  await say(mei, "Refund ¥170 on order 1001");
  await reads(mei.locator("[data-state=failed]"), "Not done. Only ¥115");
});

test("a refund over the budget waits for the supervisor, even after the user types past it", async (t) => {
  const { mei, visit, refunded } = await openDesk(t);
  await say(mei, "Refund ¥420 for a broken lid on order 1002");
  await reads(mei, "daily refunds");
  await reads(mei, /Needs .*supervisor/);
  await button(mei, "Approve").click();
  await reads(mei, "Mei signed");
  assert.equal(await button(mei, "Approve").count(), 0);
  await say(mei, "Thanks");
  await reads(mei, "Any time.");

  const sam = await visit("as=sam&language=zh-CN");
  await sam.setViewportSize({ width: 390, height: 844 });
  await sam.emulateMedia({ colorScheme: "dark" });
  await reads(sam, "1 项操作等待你的决定");
  await isAccessible(sam, "inbox");
  await button(sam, "批准").click();
  await reads(sam, "没有等待你决定的事项");
  await reads(card(mei, "Refund CN¥420"), "Done.");
  await say(mei, "Any news?");
  await reads(mei, "Since we last spoke: Order 1002 (Rice cooker): ¥420 of ¥420 refunded.");
  assert.deepEqual(refunded(), [420]);
});

test("a large refund goes to the supervisor and then to finance, while the page is closed", async (t) => {
  const { mei, visit, refunded } = await openDesk(t);
  await say(mei, "Refund ¥2600 for a leak on order 1003");
  await reads(mei, /Step 1 of 2.*supervisor/);
  assert.deepEqual(await card(mei, "Refund").getByRole("button").allInnerTexts(), ["Withdraw"]);
  await mei.close();

  const fay = await visit("as=fay");
  await reads(fay, "Nothing awaits your decision");
  await button(await visit("as=sam"), "Approve").click();
  await reads(fay, "Sam signed");
  assert.deepEqual(refunded(), []);
  await button(fay, "Approve").click();
  await reads(fay, "You approved: Refund CN¥2,600");
  await reads(await visit("as=mei"), "¥2600 of ¥2600 refunded");
  assert.deepEqual(refunded(), [2600]);
});

test("postage on a photographed receipt is pending until the bank's webhook", async (t) => {
  const { mei, url, bank, settlePayouts } = await openDesk(t);
  const buffer = Buffer.from(await (await fetch(`${url}/receipt.png`)).arrayBuffer());
  await mei.getByLabel("Photograph").setInputFiles({ name: "receipt.png", mimeType: "image/png", buffer });
  await say(mei, "Repay ¥23 of postage on order 1001");
  await reads(mei, "This cannot be undone");
  await button(mei, "Approve").click();
  await reads(mei, "not confirmed yet");
  const forged = await fetch(`${url}/webhooks/bank`, { method: "POST", body: '{"reference":"PAY-501"}' });
  assert.equal(forged.status, 401);
  await mei.reload();
  await reads(mei, "Waiting for the other side to confirm");
  await mei.getByRole("img", { name: "receipt.png" }).waitFor();

  await settlePayouts();
  await reads(card(mei, "Repay CN¥23"), "Done.");
  await say(mei, "Any news?");
  await reads(mei, "The bank has paid ¥23.");
  assert.equal(bank.payouts.size, 1);
  await isAccessible(mei, "payout");
});

test("a rejection's reason stays text, and a message that could not be sent is kept", async (t) => {
  const { mei, refunded } = await openDesk(t);
  await say(mei, "Refund ¥10 on order 1001");
  await button(mei, "Reject").click();
  await mei.keyboard.type("<img src=x> wrong order");
  await button(mei, "Reject this call").click();
  await reads(mei, /That was not done:.*<img src=x> wrong order/);
  assert.deepEqual([await mei.locator("img").count(), refunded()], [0, []]);

  await isIdle(mei);
  await mei.route("**/api/chat/*", (route) =>
    route.request().postDataJSON().messages ? route.abort() : route.continue(),
  );
  const looked = mei.waitForResponse((response) => response.status() === 200);
  await say(mei, "Where is order 1002?");
  await mei.getByRole("alert").waitFor();
  await looked;
  await mei.unrouteAll();
  await button(mei, "Regenerate").click();
  await reads(mei, "Rice cooker");
});
