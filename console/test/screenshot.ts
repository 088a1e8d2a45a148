// Takes docs/console.png from the running demo. Given a folder, it puts pictures of every page there instead.
import { rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { openAssistant } from "../../examples/assistant/assistant.ts";
import { serveDemo } from "../../examples/assistant/demo/server.ts";
import { buildConsole } from "./build.fixture.ts";
import { launchChromium } from "./chromium.fixture.ts";
import { photographPages } from "./tour.ts";

const built = buildConsole();
const browser = await launchChromium();
const assistant = await openAssistant();
const listener = await serveDemo(assistant, { port: 0, console: { folder: built } });
const [, , folder] = process.argv;

async function photographPlayground(): Promise<void> {
  const page = await browser.newPage({
    viewport: { width: 1400, height: 980 },
    deviceScaleFactor: 2,
    locale: "en-GB",
  });
  const press = (name: string): Promise<void> => page.getByRole("button", { name }).click();
  await page.goto(await listener.signInLink("employee", { next: "#/playground" }));
  for (const step of ["Claim the taxi fare", "Switch to Demo Manager", "Approve", "Demo Employee"]) await press(step);
  await page.getByText("PAY-2003.").waitFor();
  for (const step of ["Send a mail", "Approve"]) await press(step);
  await page.getByText("The mail was sent").waitFor();
  for (const step of ["New chat", "Meet the poisoned receipt"]) await press(step);
  await page.locator("mark").waitFor();
  await page.locator(".count").waitFor();
  await page.mouse.move(0, 0);
  await page.screenshot({ path: fileURLToPath(new URL("../../docs/console.png", import.meta.url)) });
}

try {
  await (folder ? photographPages(browser, assistant, listener, folder) : photographPlayground());
} finally {
  await browser.close();
  rmSync(built, { recursive: true });
  await listener.close();
  await assistant.close();
}
