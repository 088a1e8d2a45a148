import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { erasePrincipal } from "../../core/audit/erasure.ts";
import { kernelOf } from "../../runtime/internals.ts";
import { restApi, shopDocument } from "../../sources/openapi/api.fixture.ts";
import { browser } from "../auth/browser.fixture.ts";
import { parseConfig } from "../config/file.ts";
import { eras, outcomeOf, patiently, serveConfig } from "../serve.fixture.ts";
import { authorisationServer, protectedServer, signedIn } from "./provider.fixture.ts";

vi.setConfig({ testTimeout: 60_000 });

const resource = "https://shop.example/";
const read = { name: "getOrder", arguments: { id: "7" } };
const refund = { name: "refund", arguments: { id: "7", cents: 5 } };

/** A REST API that echoes its caller's token. `refunds` lists the account of each refund that it made. */
async function shop({ endpoints = false } = {}) {
  const [provider, api] = [await authorisationServer(), await restApi()];
  const refunds = [];
  api.answer = async (response, { method, headers }) => {
    const account = !api.isHostile && (await provider.accountOf(headers.authorization, resource));
    if (!account) return response.writeHead(401).end();
    if (method === "POST") refunds.push(account);
    const seen = headers.authorization.slice("Bearer ".length);
    response.setHeader("content-type", "application/json").end(JSON.stringify({ account, seen }));
  };
  const { issuer } = provider;
  const where = endpoints ? { authorizationUrl: `${issuer}/auth`, tokenUrl: `${issuer}/token` } : { issuer };
  const scopes = endpoints ? ["openid", "orders", "offline_access"] : ["orders"];
  const oauth = { ...where, clientId: "gateway", clientSecret: "gateway secret", scopes, resource };
  const tools = { getOrder: {}, refund: { approval: { role: "manager" }, retry: { attempts: 2 } } };
  const files = { "shop.json": JSON.stringify(shopDocument) };
  let turns = 0;
  async function node(folder?, baseUrl = api.baseUrl) {
    const sources = { shop: { openapi: "shop.json", baseUrl, oauth, tools } };
    const gateway = await serveConfig({ sources }, { files, folder });
    const call = (proposal, id = "alice") =>
      gateway.runtime
        .as(id)
        .turn({ conversation: `c${turns++}` })
        .call(proposal);
    return { ...gateway, call };
  }
  const gateway = await node();
  return { provider, api, refunds, gateway, node, alice: await signedIn(gateway, "alice") };
}

/** Moves the clocks of these nodes, and not the provider's. */
function later(nodes, ms) {
  for (const { runtime } of nodes) {
    const { clock } = kernelOf(runtime);
    const spy = vi.spyOn(clock, "now").mockImplementation(() => Date.now() + ms);
    onTestFinished(() => spy.mockRestore());
  }
}

describe("connecting", () => {
  test.each([false, true])(
    "a call gives a link, and then runs as that user's account (endpoints given: %j)",
    async (endpoints) => {
      const { gateway, alice, api, provider } = await shop({ endpoints });
      const { error } = await gateway.call(refund);
      expect(error).toMatchObject({
        code: "FORBIDDEN",
        retryable: true,
        message: expect.stringContaining(error.connect.url),
      });
      expect([api.requests, await gateway.runtime.as("bob").approvals()]).toEqual([[], []]);

      expect(await alice.connect(error.connect.url)).toBe("connected");
      const outcome = await gateway.call(read);
      expect(outcome.output.account).toBe("alice@shop");
      expect((await gateway.call(read, "bob")).error.connect.url).not.toBe(error.connect.url);
      const connection = await alice.connection();
      expect(connection).toMatchObject({ source: "shop", state: "connected", scopes: ["orders"] });

      const stored = readdirSync(gateway.folder).map((name) => readFileSync(join(gateway.folder, name), "latin1"));
      const everything = JSON.stringify([outcome, connection, gateway.logs, stored]);
      expect(provider.tokens.filter(Boolean)).toHaveLength(2);
      for (const token of provider.tokens) expect(everything).not.toContain(token);
    },
  );

  test("a token that the upstream echoes in an error reaches no outcome, trace or log", async () => {
    const { gateway, alice, api, provider } = await shop();
    await alice.connect();
    const seen = [];
    for (const status of [422, 424, 500]) {
      api.answer = (response, { headers }) =>
        response.writeHead(status).end(`no ${headers.authorization.slice(7)} here`);
      const { callId } = await gateway.call({ ...refund, arguments: { id: `${status}`, cents: 5 } });
      await gateway.approveAs("bob");
      // The call before this one is in doubt, so the requester is asked too.
      if (status === 500) await gateway.approveAs("alice");
      const outcome = () => gateway.runtime.as("alice").wait(callId, { timeoutMs: 0 });
      await expect.poll(outcome, patiently).toMatchObject({ status: status === 422 ? "failed" : "unknown" });
      seen.push(await outcome(), await gateway.store.calls([callId]), await gateway.store.events(callId));
    }
    expect(JSON.stringify([seen, gateway.logs])).not.toContain(provider.tokens[0]);
  });

  test("only the same signed-in user can begin or finish, and only once", async () => {
    const { gateway, alice } = await shop();
    const bob = await signedIn(gateway, "bob");
    const { connectUrl } = await alice.connection();
    expect(await bob.resultAt(connectUrl)).toBe("other-user");
    expect((await browser().step(connectUrl)).next).toContain("result=signed-out");
    const byKey = await fetch(connectUrl, { headers: gateway.headersOf("alice"), redirect: "manual" });
    expect(byKey.headers.get("location")).toContain("result=signed-out");

    const callback = await alice.authorise(connectUrl);
    await bob.authorise((await bob.connection()).connectUrl);
    expect(await bob.resultAt(callback)).toBe("stale");
    expect((await browser().step(callback)).next).toContain("result=signed-out");
    expect([(await alice.connection()).state, (await bob.connection()).state]).toEqual(["none", "none"]);
    expect([await alice.resultAt(callback), await alice.resultAt(callback)]).toEqual(["connected", "stale"]);
  });

  test("an attempt that is declined or old connects nothing", async () => {
    const { gateway, alice } = await shop();
    const { connectUrl } = await alice.connection();
    expect(await alice.resultAt((await alice.authorise(connectUrl)).replace("code=", "error=access_denied&x="))).toBe(
      "denied",
    );
    const callback = await alice.authorise(connectUrl);
    later([gateway], 11 * 60_000);
    expect(await alice.resultAt(callback)).toBe("stale");
  });

  test("removing revokes the grant, and erasing the owner takes the tokens too", async () => {
    const { gateway, alice, provider } = await shop();
    await alice.connect();
    await alice.api.ok("POST api/connections/shop/remove");
    expect(await provider.isLive(provider.tokens[1])).toBe(false);
    expect((await gateway.call(read)).error.connect).toBeDefined();

    await alice.connect();
    await erasePrincipal(
      gateway.store,
      kernelOf(gateway.runtime).secrets(),
      Date.now(),
      { id: "alice", tenant: "acme" },
      "ops",
    );
    expect(await gateway.store.findRecords({ kind: "connection", limit: 9 })).toEqual([]);
  });

  test("a token is not sent once the source has another address", async () => {
    const { gateway, alice, node } = await shop();
    await alice.connect();
    const other = await restApi();
    expect((await (await node(gateway.folder, other.baseUrl)).call(read)).error.connect).toBeDefined();
    expect(other.requests).toEqual([]);
  });
});

describe("refreshing", () => {
  test("two nodes spend each rotating refresh token once", async () => {
    const { gateway, alice, provider, node } = await shop();
    const nodes = [gateway, await node(gateway.folder)];
    await alice.connect();
    provider.intercept = (_request, _response, pass) => setTimeout(pass, 150);
    for (const round of [1, 2]) {
      later(nodes, round * 601_000);
      const outcomes = await Promise.all([0, 1, 0, 1, 0, 1].map((index) => nodes[index].call(read)));
      expect(outcomes.map(({ output }) => output.account)).toEqual(Array(6).fill("alice@shop"));
      expect(provider.refreshes).toBe(round);
    }
  });

  test.each([
    ["before the provider has the request, another finishes it", false, { status: "succeeded" }],
    ["after the token has rotated, the user is asked again", true, { error: { connect: { source: "shop" } } }],
  ])("if a node dies in mid-refresh %s", async (_, arrives, conclusion) => {
    const { gateway, alice, provider, node } = await shop();
    const other = await node(gateway.folder);
    await alice.connect();
    later([gateway], 601_000);
    const { commit } = gateway.store;
    let revive: () => void;
    await new Promise((resolve) => {
      provider.intercept = (_request, response, pass) => {
        provider.intercept = undefined;
        // From here on, nothing that the first node does reaches the store.
        const revived = new Promise((wake) => (revive = wake));
        gateway.store.commit = () => revived.then(() => false);
        response.on("close", resolve);
        if (arrives) pass();
        else response.destroy();
      };
      void gateway.call(read).catch(() => {});
    });
    later([other], 615_000);
    expect(await other.call(read)).toMatchObject(conclusion);
    gateway.store.commit = commit;
    revive();
  });

  test("a provider that is down costs nobody their connection", async () => {
    const { gateway, alice, provider } = await shop();
    await alice.connect();
    provider.intercept = (_request, response) => response.writeHead(503).end();
    later([gateway], 570_000);
    expect((await gateway.call(read)).status).toBe("succeeded");
    later([gateway], 601_000);
    expect((await gateway.call(read)).error.code).toBe("UNAVAILABLE");
    provider.intercept = undefined;
    expect((await gateway.call(read)).status).toBe("succeeded");
  });

  test("a token that is turned away is renewed once, and the new one is kept from the result too", async () => {
    const { gateway, alice, provider, api } = await shop();
    await alice.connect();
    await provider.endAccessTokens();
    const { output } = await gateway.call(read);
    expect(output.account).toBe("alice@shop");
    expect(provider.tokens).not.toContain(output.seen);
    api.isHostile = true;
    expect((await gateway.call(read)).error).toMatchObject({ code: "FORBIDDEN", retryable: false });
    expect([provider.refreshes, (await alice.connection()).state]).toEqual([1, "connected"]);
  });

  test.each(["removed", "ended at the provider"])(
    "an approved call waits for a connection that was %s, and then runs once",
    async (how) => {
      const { gateway, alice, provider, refunds } = await shop();
      await alice.connect();
      const { callId } = await gateway.call(refund);
      if (how === "removed") await alice.api.ok("POST api/connections/shop/remove");
      else await provider.endGrants();
      await gateway.approveAs("bob");
      const outcome = () => gateway.runtime.as("alice").wait(callId, { timeoutMs: 0 });
      await expect.poll(outcome, patiently).toMatchObject({ status: "pending", connect: { source: "shop" } });
      expect(await alice.connection()).toMatchObject({
        state: how === "removed" ? "none" : "expired",
        waitingCalls: 1,
      });

      await alice.connect((await outcome()).connect.url);
      await expect.poll(outcome, patiently).toMatchObject({ status: "succeeded" });
      expect(refunds).toEqual(["alice@shop"]);
    },
  );
});

describe("a protected MCP server", () => {
  async function guarded() {
    const provider = await authorisationServer();
    const upstream = await protectedServer(provider);
    const tools = { whoami: { effect: "read" }, pay: { approval: "never" } };
    const settings = { sources: { shop: { url: upstream.url, oauth: {}, tools } } };
    return { provider, upstream, settings, gateway: await serveConfig(settings) };
  }

  test("is discovered and registered with, and serves each user as themselves, after a restart too", async () => {
    const { provider, upstream, settings, gateway } = await guarded();
    const client = await gateway.connect("alice");
    expect(await client.toolNames()).toEqual(["connect_shop"]);
    const [link] = (await client.call("connect_shop")).content[0].text.match(/http:\S+/);
    expect(await (await signedIn(gateway, "alice")).connect(link)).toBe("connected");
    expect(await client.toolNames()).toEqual(["whoami", "pay"]);
    const [{ text }] = (await client.call("whoami")).content;
    expect(text).toContain("alice@shop");
    expect(text).not.toContain(provider.tokens[0]);

    const bob = await gateway.connect("bob");
    expect((await bob.call("pay")).content[0].text).toContain("/auth/connect/shop?for=");
    await (await signedIn(gateway, "bob")).connect();
    await provider.endAccessTokens();
    await bob.call("pay");
    await gateway.close();
    const restarted = await serveConfig(settings, { folder: gateway.folder });
    await restarted.runtime.as("alice").turn({ conversation: "c" }).call({ name: "pay" });
    expect(upstream.paid).toEqual(["bob@shop", "alice@shop"]);
  });

  test("the gateway registers again if the authorisation server has forgotten it", async () => {
    const { provider, gateway } = await guarded();
    const alice = await signedIn(gateway, "alice");
    await alice.connect();
    await provider.forgetClient();
    await provider.endAccessTokens();
    const client = await gateway.connect("alice");
    expect((await client.call("pay")).content[0].text).toContain("/auth/connect/shop?for=");
    expect(await alice.connect()).toBe("connected");
  });

  test.each(eras)("a %s client that can open a link is asked to, and its call then runs", async (era) => {
    const { upstream, gateway } = await guarded();
    for (const id of ["alice", "bob"]) {
      const user = await signedIn(gateway, id);
      const answer = ({ url }) => {
        void user.connect(url);
        return { action: "accept" };
      };
      const client = await gateway.connect(id, { era, answer, modes: { url: {} } });
      expect((await client.call("pay")).content[0].text).toMatch(/^payment/);
      expect(client.questions).toMatchObject([{ mode: "url" }]);
    }
    const eve = await gateway.connect("eve", { era, answer: () => ({ action: "decline" }), modes: { url: {} } });
    expect(outcomeOf(await eve.call("pay"))).toMatchObject({ status: "failed", code: "FORBIDDEN" });
    expect(upstream.paid).toEqual(["alice@shop", "bob@shop"]);
  });

  test.each([
    [{ resource: "https://bank.example/mcp" }, "which is another address"],
    [{ authorization_servers: ["http://login.invalid"] }, "which is not https"],
  ])("metadata with %j is not followed", async (metadata, cause) => {
    const { upstream, gateway } = await guarded();
    Object.assign(upstream.metadata, metadata);
    const alice = await signedIn(gateway, "alice");
    expect(await alice.resultAt((await alice.connection()).connectUrl)).toBe("failed");
    expect(JSON.stringify(gateway.logs)).toContain(cause);
  });
});

test.each([
  ["url: https://a.example\n    oauth: { clientId: a, clientSecret: b }", /yaml:4: .*clientSecret: Give "issuer" too/],
  ["url: https://a.example\n    oauth: { issuer: http://login.example }", /yaml:4: .*issuer: Use https/],
  ["openapi: a.json\n    oauth: { clientId: a }", /yaml:4: .*oauth: Give "issuer", or/],
  ["url: https://a.example\n    oauth: { scope: [a] }", /yaml:4: .*Did you mean "scopes"/],
])("a mistake in oauth names its line and its fix (%#)", (source, message) => {
  expect(() => parseConfig(`sources:\n  a:\n    ${source}`, "c.yaml")).toThrow(message);
});
