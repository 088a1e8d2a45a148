import { expect, onTestFinished, test } from "vitest";
import { Sessions } from "./sessions.ts";

const initialize = {
  method: "initialize",
  params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "1" } },
};

/** "acme:3" is the third principal of the tenant "acme". */
function openSessions(limits) {
  const kernel = { principal: async (id) => ({ id, tenant: id.includes(":") ? id.split(":")[0] : undefined }) };
  const sessions = new Sessions({ kernel, sources: { servers: [], events: { subscribe: () => () => {} } } }, limits);
  onTestFinished(() => sessions.close());
  const headers = { "content-type": "application/json", accept: "application/json, text/event-stream" };
  const post = (more) => new Request("http://127.0.0.1/mcp", { method: "POST", headers: { ...headers, ...more } });
  return async (id, client) => {
    const visitor = { identity: { id, client }, speaksForUser: false };
    const begun = await sessions.begin(post(), { jsonrpc: "2.0", id: 1, ...initialize }, visitor);
    await begun.text();
    const session = begun.headers.get("mcp-session-id");
    const ping = { jsonrpc: "2.0", method: "notifications/initialized" };
    return {
      isOpen: async () => (await sessions.continue(session, post({ "mcp-session-id": session }), ping, visitor)).ok,
    };
  };
}

test.each([
  ["a few principals", (n) => [`user${n % 4}`], "quiet"],
  ["one principal's many clients", (n) => ["acme:1", `client${n}`], "acme:2"],
  ["a tenant's many principals", (n) => [`acme:${n}`], "other:1"],
])("%s cannot push out another's older session", async (_who, greedy, other) => {
  const begin = openSessions({ all: 12, each: 4 });
  const quiet = await begin(other);
  const flood = [];
  for (let n = 0; n < 30; n++) flood.push(await begin(...greedy(n)));
  expect(await quiet.isOpen()).toBe(true);
  expect(await flood.at(-1).isOpen()).toBe(true);
  expect((await Promise.all(flood.map(({ isOpen }) => isOpen()))).filter(Boolean)).toHaveLength(11);
});

test.each([
  ["of one client", { all: 9, each: 2 }, ["alice", "alice", "alice"]],
  ["among equals", { all: 2, each: 2 }, ["alice", "bob", "carol"]],
])("the least recently used session %s makes room", async (_whose, limits, [one, two, three]) => {
  const begin = openSessions(limits);
  const [used, idle] = [await begin(one), await begin(two)];
  await used.isOpen();
  await begin(three);
  expect([await used.isOpen(), await idle.isOpen()]).toEqual([true, false]);
});
