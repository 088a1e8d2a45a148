import { expect, test } from "vitest";
import { data, mcpServer, tool } from "../sources/mcp/http-server.fixture.ts";
import { createApiKey } from "./auth/api-keys.ts";
import { clientOf } from "./http/server.fixture.ts";
import { apiKeys, outcomeOf, principals, serveConfig } from "./serve.fixture.ts";

async function shared(pay, { actsFor = true, ...auth } = {}) {
  const upstream = await mcpServer([tool("pay", { cents: "number", via: "string" }, data)]);
  const { key, entry } = createApiKey({ name: "dify", principal: "front-end", actsFor });
  const people = { ...principals, "front-end": { tenant: "acme" }, 李雷: { tenant: "acme" } };
  const gateway = await serveConfig({
    sources: { bank: { url: upstream.url, tools: { pay } } },
    auth: { principals: people, apiKeys: [...apiKeys, entry], ...auth },
    mcp: { elicitFrom: ["dify"] },
  });
  const headersFor = (user) => ({ authorization: `Bearer ${key}`, [auth.userHeader ?? "x-on-behalf-of"]: user });
  return { ...gateway, upstream, headersFor, dify: (user) => clientOf(gateway.url, headersFor(user)) };
}

test("rules read the client, over HTTP and MCP, and again when a held call runs", async () => {
  const approval = [{ when: "client == 'dify'", needs: "self" }, { needs: "never" }];
  const rules = { allow: "client != 'bob-agent'", set: { via: "client" }, approval };
  const { api, dify, connect, upstream } = await shared(rules);
  expect((await api("bob").call("pay", { cents: 1 })).error.code).toBe("FORBIDDEN");
  await (await connect("alice")).call("pay", { cents: 2 });
  const held = await dify("alice").call("pay", { cents: 3 });
  await api("alice", "person").approve(held);
  await api("alice").outcome(held);
  expect(upstream.calls.map((call) => call.arguments)).toEqual([
    { cents: 2, via: "alice-agent" },
    { cents: 3, via: "dify" },
  ]);
});

test("the user, the key's principal and the key are in the call, its audit, its trace and the log", async () => {
  const { dify, store, logs, upstream } = await shared({ approval: "never" }, { userHeader: "X-User" });
  const theirs = dify(encodeURIComponent("李雷"));
  const { callId } = await theirs.call("pay", { cents: 1 });
  expect(await theirs.ok(`GET api/calls/${callId}`)).toMatchObject({
    principal: "李雷",
    delegate: "front-end",
    client: "dify",
  });
  expect(upstream.calls[0].meta["countersign/principal"]).toMatchObject({ id: "李雷", delegate: "front-end" });
  expect(JSON.stringify(await store.events(callId))).toContain("dify");
  expect((await theirs.send(`GET api/calls/${callId}/trace`)).text).toContain("dify");
  expect(logs).toContainEqual(expect.objectContaining({ principal: "front-end", onBehalfOf: "李雷", client: "dify" }));
  expect(logs).toContainEqual(expect.objectContaining({ callId, principal: "李雷", client: "dify" }));
  expect((await dify("alice").send(`GET api/calls/${callId}`)).status).toBe(404);
});

test.each(["legacy", "modern"])(
  "a key that acts for users can't approve, by HTTP or by a %s MCP answer",
  async (era) => {
    const { dify, connect, headersFor, upstream } = await shared({ approval: "self" });
    const answer = () => ({ action: "accept", content: { approve: true } });
    const client = await connect(undefined, { era, answer, headers: headersFor("alice") });
    const { status, callId } = outcomeOf(await client.call("pay", { cents: 1 }));
    const { principal, client: key, approval } = await dify("alice").ok(`GET api/calls/${callId}`);
    expect([status, principal, key, client.questions]).toEqual(["held", "alice", "dify", []]);
    expect(
      (await dify("alice").send(`POST api/approvals/${approval.id}/approve`, { digest: approval.digest })).status,
    ).toBe(403);
    expect(upstream.count("pay")).toBe(0);
    expect(() => createApiKey({ name: "n", principal: "p", actsFor: true, canApprove: true })).toThrow("can't approve");
  },
);

test("the header is refused from any other key, and for anyone out of the key's reach", async () => {
  const { api, dify } = await shared({}, { actsFor: ["a*", "eve"] });
  expect((await api("bob").send("GET api/calls", undefined, { "x-on-behalf-of": "alice" })).status).toBe(403);
  const replies = await Promise.all(
    ["bob", "eve", "anonymous", "", "%"].map((user) => dify(user).send("GET api/calls")),
  );
  expect(replies.map(({ status }) => status)).toEqual([403, 403, 403, 400, 400]);
  expect(new Set(replies.slice(0, 3).map(({ text }) => text)).size).toBe(1);
  await dify("alice").ok("GET api/calls");
});
