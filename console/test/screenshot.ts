// Takes docs/console.png from the running demo. Given a folder, it puts pictures of every page there instead.
import { fileURLToPath } from "node:url";
import { openAssistant } from "../../examples/assistant/assistant.ts";
import { serveDemo } from "../../examples/assistant/demo/server.ts";
import { buildAndLaunch } from "./chromium.fixture.ts";
import { photographPages } from "./tour.ts";

const rig = await buildAndLaunch();
const assistant = await openAssistant();
const listener = await serveDemo(assistant, { port: 0, console: { folder: rig.folder } });
const [, , folder] = process.argv;

async function photographPlayground(): Promise<void> {
  const page = await rig.browser.newPage({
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
  await (folder ? photographPages(rig.browser, assistant, listener, folder) : photographPlayground());
} finally {
  await rig.close();
  await listener.close();
  await assistant.close();
}
