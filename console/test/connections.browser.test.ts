import { expect, onTestFinished, test } from "vitest";
import { assemble } from "../../src/server/assemble.ts";
import { parseConfig } from "../../src/server/config/file.ts";
import { authorisationServer, protectedServer } from "../../src/server/connections/provider.fixture.ts";
import { silentLog } from "../../src/server/http/log.ts";
import { createHandler, listen } from "../../src/server/index.ts";
import { sqlite } from "../../src/stores/sqlite/index.ts";
import { phone } from "./chromium.fixture.ts";
import { builtConsole, expectAccessible, open, press, see, visit } from "./pages.fixture.ts";

async function gateway() {
  const provider = await authorisationServer();
  const upstream = await protectedServer(provider);
  provider.consentAs("alice@shop", upstream.url);
  const sources = { shop: { url: upstream.url, oauth: { label: "Web Shop" }, defaults: { approval: "never" } } };
  const assembly = await assemble({
    config: parseConfig(JSON.stringify({ sources, auth: { principals: { alice: {}, bob: {} } } }), "c.yaml"),
    store: sqlite(":memory:"),
    log: silentLog,
    need: "available",
    hasLocalUser: () => false,
    consoleUrl: () => listener.url,
    whereToDecide: () => "",
  });
  const { runtime, directory, connections } = assembly;
  await assembly.start();
  const handler = createHandler({ runtime, directory, connections, console: builtConsole() });
  const listener = await listen(handler, { port: 0, drainMs: 500 });
  onTestFinished(() => listener.close().then(assembly.close));
  const signIn = async (id, options?) => visit(await listener.signInLink(id), options, provider.issuer);
  const pay = (conversation) => runtime.as("alice").turn({ conversation }).call({ name: "pay" });
  return { upstream, signIn, pay };
}

test("a user connects their account and removes it, and their link does nothing for another", async () => {
  const { upstream, signIn, pay } = await gateway();
  const page = await signIn("alice");
  await open(page, "Connections");
  await see(page, "Not connected");
  await open(page, /^Connect$/);
  await see(page, "Your account is connected.");
  await see(page, "orders");
  await expectAccessible(page);
  await pay("first");

  await press(page, "Remove");
  await press(page.getByRole("dialog"), "Remove");
  await see(page, "Not connected");
  const { error } = await pay("second");
  expect(upstream.paid).toEqual(["alice@shop"]);

  const other = await signIn("bob", { ...phone, locale: "zh-CN" });
  await other.goto(error.connect.url);
  await see(other, "该链接是为其他用户生成的");
  await see(other, "未连接");
  await expectAccessible(other);
});
