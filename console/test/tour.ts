import { join } from "node:path";
import type { Listener } from "countersign/server";
import type { Browser, Page } from "playwright-core";
import type { Assistant } from "../../examples/assistant/assistant.ts";
import { desktop, phone } from "./chromium.fixture.ts";

/** Plays some of the demo's scenes, and takes each page as NAME-LANGUAGE-WIDTH.png. */
export async function photographPages(browser: Browser, { runtime }: Assistant, listener: Listener, folder: string) {
  const page: Page = await browser.newPage({ ...desktop, locale: "en-GB", reducedMotion: "reduce" });
  const press = (name: string | RegExp) => page.getByRole("button", { name }).last().click();
  const see = (text: string | RegExp) => page.getByText(text).first().waitFor();
  const visit = async (person: string, next: string) => page.goto(await listener.signInLink(person, { next }));
  // A script's click reaches the switch also behind a dialog, or in the phone's closed menu.
  const switchLanguage = () => page.locator(".preferences > button").dispatchEvent("click");
  async function take(name: string): Promise<void> {
    await page.locator(".skeleton").first().waitFor({ state: "detached" });
    for (const language of ["en", "zh"]) {
      for (const { viewport } of [phone, desktop]) {
        await page.setViewportSize(viewport);
        await page.screenshot({ path: join(folder, `${name}-${language}-${viewport.width}.png`) });
      }
      await switchLanguage();
    }
  }
  async function takeDialog(name: string, button: string): Promise<void> {
    await press(button);
    await take(name);
  }
  const employee = runtime.as("employee");
  const [manager, operator] = [runtime.as("manager"), runtime.as("operator")];

  await visit("employee", "#/playground");
  await press("Remember a recipient");
  await takeDialog("remember", "Don't ask again");
  await press("Approve");
  await see("Approved by");
  await press("New chat");
  await press("Claim a large fare");
  await see(/Step 2 of 2/);
  await take("chat");
  const [large] = await manager.approvals();
  await manager.approve(large.id, large);
  await visit("finance", `#/inbox/${large.id}`);
  await take("chain");

  await visit("employee", "#/playground");
  for (const step of ["New chat", "Split a claim"]) await press(step);
  for (const amount of ["470", "480", "490"]) {
    await page.getByRole("article", { name: amount }).getByRole("button", { name: "Approve" }).click();
  }
  await see("Switch to Demo Manager");
  for (const [place, to] of ["colleague", "manager", "finance", "operator"].entries()) {
    const mail = { to: `${to}@company.example`, subject: `Meeting ${place + 1}`, body: "We meet at ten tomorrow." };
    await employee
      .turn({ conversation: to, prompt: JSON.stringify(mail) })
      .call({ name: "send_email", arguments: mail });
  }
  await visit("employee", "#/inbox");
  await page.locator(".batch-link").click();
  await see("Approve 4");
  await take("batch");
  await page.locator(".batch tbody a").first().click();
  await press("Edit");
  await page.getByRole("textbox", { name: "Subject" }).fill("A new time");
  await take("edit");
  await press("Propose this instead");
  await see("What Demo Employee changed");
  await take("edited");

  await manager.cover({ by: "finance", until: Date.now() + 3 * 86_400_000 });
  const [submitted] = await employee.calls({ tool: "submit_expense", states: ["succeeded"] });
  const undo = await employee.undo(submitted.id);
  if (undo.status === "held") await employee.approve(undo.approval.id, undo.approval);
  await visit("operator", `#/activity/calls/${submitted.id}`);
  await see("and then undone");
  await take("undone");
  await operator.pause({ tool: "send_email", reason: "Mail server maintenance" });
  await visit("operator", "#/controls");
  await take("controls");
  await takeDialog("pause", "Pause calls");
  for (const [name, next] of Object.entries({
    overview: "#/overview",
    activity: "#/activity",
    tools: "#/tools?role=employee",
  })) {
    await visit("operator", next);
    await take(name);
  }

  await visit("employee", "#/playground");
  for (const step of ["New chat", "Need an operator", "Approve"]) await press(step);
  await page.getByRole("button", { name: "Switch to Demo Operator" }).click({ timeout: 120_000 });
  await see("Evidence");
  await take("attention");
  await takeDialog("take-back", "Take it back");
  await page.context().clearCookies();
  await page.goto(`${listener.url}/auth/link?token=used`);
  await see("That link has been used");
  await take("sign-in");
}
