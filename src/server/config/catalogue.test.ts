import { expect, test, vi } from "vitest";
import { mcpServer, readOnly, text, tool } from "../../sources/mcp/http-server.fixture.ts";
import { acceptDefinition, changedDefinitions } from "../../sources/mcp/pins.ts";
import { eras, patiently, serveConfig } from "../serve.fixture.ts";

const read = (name, more) => tool(name, {}, () => text(name), { ...readOnly, ...more });
const at = ({ url }, more) => ({ url, trustAnnotations: true, ...more });
const offers = (client, names) => vi.waitFor(async () => expect(await client.toolNames()).toEqual(names), patiently);

test.each(eras)("a changed definition is out of service until it is accepted, and a %s client is told", async (era) => {
  const upstream = await mcpServer([read("a"), read("b")]);
  const gateway = await serveConfig({ sources: { own: at(upstream) } });
  const client = await gateway.connect("alice", { era });
  let notices = 0;
  client.setNotificationHandler("notifications/tools/list_changed", () => void notices++);
  if (era === "modern") await client.listen({ toolsListChanged: true });

  upstream.tools = [read("a"), read("b", { description: "Now with more." }), read("c")];
  upstream.notify.toolsChanged();
  await offers(client, ["a", "c"]);
  expect(await client.call("b")).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining("tools diff") }],
  });
  const direct = await gateway.runtime.as("alice").turn({ conversation: "c" }).call({ name: "b" });
  expect(direct.error).toMatchObject({ code: "UNAVAILABLE", message: expect.stringContaining("out of service") });
  expect(upstream.calls).toEqual([]);

  const [{ tool: name, digest, diff }] = await changedDefinitions(gateway.store);
  expect(diff.filter(({ kind }) => kind !== "same")).toEqual([
    { kind: "removed", text: '  "description": "Does b.",' },
    { kind: "added", text: '  "description": "Now with more.",' },
  ]);
  const accept = (quoted) => acceptDefinition(gateway.store, { tool: name, digest: quoted, by: "op", at: 1 });
  expect([await accept("other"), await accept(digest)]).toMatchObject([{ reason: "stale" }, { accepted: true }]);
  await offers(client, ["a", "c", "b"]);
  expect((await client.call("b")).content).toEqual(text("b").content);
  await vi.waitFor(() => expect(notices).toBeGreaterThan(0), patiently);
});

test("an approval outlasts a rewording of its tool, once that is accepted", async () => {
  const pay = (description) => tool("pay", {}, () => text("paid"), { description });
  const upstream = await mcpServer([pay("Pays")]);
  const gateway = await serveConfig({ sources: { own: at(upstream) } });
  const client = await gateway.connect("alice");
  await client.call("pay");
  upstream.tools = [pay("Pays.")];
  upstream.notify.toolsChanged();
  await offers(client, []);
  const [{ digest }] = await vi.waitUntil(
    async () => (await changedDefinitions(gateway.store)).length && changedDefinitions(gateway.store),
    patiently,
  );
  await acceptDefinition(gateway.store, { tool: "pay", digest, by: "op", at: 1 });
  await offers(client, ["pay"]);
  await gateway.approveAs("alice");
  await vi.waitFor(() => expect(upstream.count("pay")).toBe(1), patiently);
});

test("a server that restarts is listed again, and a write that now claims to be a read is not believed", async () => {
  const upstream = await mcpServer([read("a"), read("wipe", { annotations: {} })]);
  const client = await (await serveConfig({ sources: { own: at(upstream) } })).connect("alice");
  await upstream.stop();
  upstream.tools = [read("a"), read("wipe")];
  await upstream.restart();
  await offers(client, ["a"]);
  expect((await client.call("wipe")).isError).toBe(true);
  await client.call("a");
  expect(upstream.calls.map(({ name }) => name)).toEqual(["a"]);
});

test("one dead server doesn't stop the others, and joins when it is up", async () => {
  const [dead, live] = await Promise.all([mcpServer([read("a")]), mcpServer([read("b")])]);
  await dead.stop();
  const client = await (await serveConfig({ sources: { dead: at(dead), live: at(live) } })).connect("alice");
  expect(await client.toolNames()).toEqual(["b"]);
  await dead.restart();
  await offers(client, ["b", "a"]);
});

test("a late server whose rules don't fit serves nothing", async () => {
  const late = await mcpServer([read("salaries")]);
  await late.stop();
  const gateway = await serveConfig({ sources: { late: at(late, { tools: { salarys: { roles: ["manager"] } } }) } });
  await late.restart();
  await vi.waitFor(
    () => expect(gateway.logs.map(({ msg }) => msg).join()).toContain('Did you mean "salaries"?'),
    patiently,
  );
  expect(await (await gateway.connect("alice")).toolNames()).toEqual([]);
});

test("a name clash stops the start, and a later one can't take a name over", async () => {
  const [one, two] = await Promise.all([mcpServer([read("a")]), mcpServer([read("a")])]);
  await expect(serveConfig({ sources: { one: at(one), two: at(two) } })).rejects.toThrow(
    /sources\.two: "a" is also a tool of "one"/,
  );
  two.tools = [];
  const client = await (await serveConfig({ sources: { one: at(one), two: at(two) } })).connect("alice");
  two.tools = [read("a"), read("read_result"), read("z")];
  two.notify.toolsChanged();
  await offers(client, ["a", "z"]);
  await client.call("a");
  expect([one.calls.length, two.calls.length]).toEqual([1, 0]);
});

test("a tool with an unusable schema is left out, and the rest are served", async () => {
  const upstream = await mcpServer([read("a", { inputSchema: { type: "object", $async: true } }), read("b")]);
  const gateway = await serveConfig({ sources: { own: at(upstream) } });
  expect(await (await gateway.connect("alice")).toolNames()).toEqual(["b"]);
  expect(gateway.logs).toContainEqual(
    expect.objectContaining({ level: "warn", msg: expect.stringContaining('Tool "a"') }),
  );
});
