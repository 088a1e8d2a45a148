import axe from "axe-core";
import type { Browser, BrowserContextOptions, Locator, Page } from "playwright-core";
import { afterAll, beforeAll, expect, inject, onTestFinished } from "vitest";
import { openAssistant } from "../../examples/assistant/assistant.ts";
import { serveDemo } from "../../examples/assistant/demo/server.ts";
import { desktop, launchChromium } from "./chromium.fixture.ts";
import { openOffice } from "./office.fixture.ts";

const folder: string = inject("consoleFolder");
let browser: Browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser?.close());

export const builtConsole = () => ({ folder });

/** A page in a browser profile of its own. The test fails on a script error, a breach of policy or an outside request. */
export async function visit(url: string, options: BrowserContextOptions = {}, issuer?: string): Promise<Page> {
  const context = await browser.newContext({ ...desktop, locale: "en-GB", reducedMotion: "reduce", ...options });
  const faults: string[] = [];
  context.on("weberror", (error) => faults.push(String(error.error())));
  context.on("console", (message) => /Content Security Policy/i.test(message.text()) && faults.push(message.text()));
  context.on(
    "request",
    (request) => ![new URL(url).origin, issuer].includes(new URL(request.url()).origin) && faults.push(request.url()),
  );
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  const page = await context.newPage();
  await page.goto(url);
  return page;
}

export async function demo(options?: BrowserContextOptions) {
  const assistant = await openAssistant();
  const listener = await serveDemo(assistant, { port: 0, console: { folder } });
  onTestFinished(async () => {
    await listener.close();
    await assistant.close();
  });
  const page = await visit(await listener.signInLink("employee", { next: "#/playground" }), options);
  const changes = () => assistant.company.business.changes().map(({ expenseId, action }) => `${expenseId} ${action}`);
  return { ...assistant.company, page, changes };
}

export async function office(options?: Parameters<typeof openOffice>[1]) {
  const opened = await openOffice(folder, options);
  onTestFinished(opened.close);
  return {
    ...opened,
    signIn: async (person: string, next = "#/", context?: BrowserContextOptions) =>
      visit(await opened.listener.signInLink(person, { next }), context),
  };
}

export function press(within: Page | Locator, name: string | RegExp): Promise<void> {
  return within.getByRole("button", { name }).click();
}

export function open(within: Page | Locator, name: string | RegExp): Promise<void> {
  return within.getByRole("link", { name }).first().click();
}

/** Waits until the text is on show. */
export function see(within: Page | Locator, text: string | RegExp): Promise<void> {
  return within.getByText(text).filter({ visible: true }).first().waitFor();
}

/** No axe finding of any impact, and nothing that makes the page scroll sideways. */
export async function expectAccessible(page: Page): Promise<void> {
  await page.locator(".skeleton").first().waitFor({ state: "detached" });
  await page.evaluate(axe.source);
  const violations: axe.Result[] = await page.evaluate("axe.run().then((result) => result.violations)");
  const findings = violations.flatMap(({ id, nodes }) =>
    nodes.map((node) => `${id}: ${node.target} ${node.failureSummary}`),
  );
  expect(findings, page.url()).toEqual([]);
  const overflowing = await page.$$eval("html, main, .thread, .inbox-reader, .beside-body, dialog", (frames) =>
    frames.filter((frame) => frame.scrollWidth > frame.clientWidth).map((frame) => frame.className || frame.tagName),
  );
  expect(overflowing, page.url()).toEqual([]);
}
