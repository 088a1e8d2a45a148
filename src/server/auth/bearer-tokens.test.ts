import { join } from "node:path";
import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from "jose";
import { describe, expect, test } from "vitest";
import { kernelOf } from "../../runtime/internals.ts";
import { onLoopback } from "../http/loopback.fixture.ts";
import { eventually, serve, temporaryFolder } from "../http/server.fixture.ts";
import { browser } from "./browser.fixture.ts";
import { createDirectory } from "./directory.ts";
import { issueSignInLink } from "./tickets.ts";

const audience = "https://countersign.example";
const seconds = () => Math.floor(Date.now() / 1000);

async function startIssuer() {
  const { publicKey, privateKey } = await generateKeyPair("ES256");
  const state = { isDown: false };
  const issuer = await onLoopback(async ({ url }, response) => {
    const body =
      url === "/keys"
        ? { keys: [{ ...(await exportJWK(publicKey)), kid: "k" }] }
        : { issuer, jwks_uri: `${issuer}/keys` };
    response.writeHead(state.isDown ? 500 : 200).end(JSON.stringify(body));
  });
  const claims = (more) => ({ iss: issuer, aud: audience, sub: "u1", iat: seconds(), exp: seconds() + 600, ...more });
  const sign = (more, key = privateKey, alg = "ES256") =>
    new SignJWT(claims(more)).setProtectedHeader({ alg, kid: "k" }).sign(key);
  return { issuer, state, claims, sign };
}

async function trusting({ issuer }, rules, auth, options) {
  return serve({ auth: { issuers: [{ issuer, audience, ...rules }], ...auth }, ...options });
}

test("a token's claims make a principal whose id includes the issuer", async () => {
  const [one, two] = [await startIssuer(), await startIssuer()];
  const claims = { roles: "realm_access.roles", tenant: "https://example.com/org" };
  const { bearer } = await trusting(
    one,
    {},
    { issuers: [one, two].map(({ issuer }) => ({ issuer, audience, claims })) },
  );
  const stated = { sub: "alice", name: "Ann", realm_access: { roles: ["manager"] }, "https://example.com/org": "acme" };
  const [first, namesake] = [bearer(await one.sign(stated)), bearer(await two.sign(stated))];
  expect((await first.ok("GET api/session")).user).toMatchObject({
    id: `${one.issuer}#alice`,
    name: "Ann",
    tenant: "acme",
    roles: ["manager"],
  });
  const { callId } = await first.call("get_balance", {});
  expect((await namesake.send(`GET api/calls/${callId}`)).status).toBe(404);
  expect((await bearer(await one.sign()).send("GET api/calls")).body.error.message).toContain("name its tenant");
});

test("a token that is not this issuer's, for this audience, now, is refused", async () => {
  const provider = await startIssuer();
  const { bearer } = await trusting(provider);
  const { sign, claims } = provider;
  const tokens = {
    "another audience": await sign({ aud: "https://other.example" }),
    "no audience": await sign({ aud: undefined }),
    "another issuer": await sign({ iss: "https://other.example" }),
    expired: await sign({ exp: seconds() - 600 }),
    "no expiry": await sign({ exp: undefined }),
    "not yet valid": await sign({ nbf: seconds() + 600 }),
    "from the future": await sign({ iat: seconds() + 600 }),
    "no subject": await sign({ sub: "" }),
    "another key": await sign({}, (await generateKeyPair("ES256")).privateKey),
    "a shared secret": await sign({}, new Uint8Array(32), "HS256"),
    unsigned: new UnsecuredJWT(claims()).encode(),
    garbled: "a.b.c",
  };
  for (const [name, token] of Object.entries(tokens))
    expect((await bearer(token).send("GET api/calls")).status, name).toBe(401);
  await bearer(await sign()).ok("GET api/calls");
});

test("a token approves only with the scope for it", async () => {
  const provider = await startIssuer();
  const { bearer, bank } = await trusting(provider);
  const agent = bearer(await provider.sign({ scope: "openid countersign:approve-not" }));
  const held = await agent.call("send_payment", { to: "x", amount: 50 });
  expect(
    (await agent.send(`POST api/approvals/${held.approval.id}/approve`, { digest: held.approval.digest })).status,
  ).toBe(403);
  await bearer(await provider.sign({ scope: "openid countersign:approve" })).approve(held);
  await agent.outcome(held);
  expect(bank.transfers).toHaveLength(1);
});

test("a sign-in time in the future is not a recent sign-in", async () => {
  const provider = await startIssuer();
  const { bearer } = await trusting(provider);
  const signedInAt = async (auth_time) =>
    bearer(await provider.sign({ roles: ["manager"], scope: "countersign:approve", auth_time }));
  const inMilliseconds = await signedInAt(Date.now() - 86_400_000);
  const held = await inMilliseconds.call("close_books", {});
  const { id, digest } = held.approval;
  expect((await inMilliseconds.send(`POST api/approvals/${id}/approve`, { digest })).status).toBe(403);
  await (await signedInAt(seconds())).approve(held);
});

test("an older token does not bring back a role", async () => {
  const provider = await startIssuer();
  const { bearer } = await trusting(provider);
  const older = bearer(await provider.sign({ roles: ["operator"], iat: seconds() - 100 }));
  await older.ok("GET api/overview");
  await bearer(await provider.sign()).ok("GET api/session");
  expect((await older.send("GET api/overview")).status).toBe(403);
});

test("a provider that is down is an outage and not a bad token, and its return needs no restart", async () => {
  const provider = await startIssuer();
  provider.state.isDown = true;
  const client = (await trusting(provider)).bearer(await provider.sign());
  expect((await client.send("GET api/calls")).status).toBe(503);
  provider.state.isDown = false;
  await client.ok("GET api/calls");
});

test("a 401 leads an MCP client to the authorisation server", async () => {
  const provider = await startIssuer();
  const { nobody, url } = await trusting(provider, {}, {}, { basePath: "/ops", mcp: () => Response.json({}) });
  const challenge = (await nobody.send("POST mcp", {})).headers.get("www-authenticate");
  const expected = { resource: `${url}/mcp`, authorization_servers: [provider.issuer] };
  for (const address of [
    challenge.match(/resource_metadata="(.*?)"/)[1],
    new URL("/.well-known/oauth-protected-resource/ops/mcp", url),
  ]) {
    expect(await (await fetch(address)).json()).toMatchObject(expected);
  }
});

test("past the claims' greatest age, an approved call waits for a fresh sign-in", async () => {
  const provider = await startIssuer();
  const { bearer, as, bank, store } = await trusting(
    provider,
    { tenant: "acme" },
    { maxClaimAgeMs: 3_600_000 },
    { now: () => Date.now() + skewMs },
  );
  let skewMs = 0;
  const old = bearer(await provider.sign({ iat: seconds() - 3000 }));
  const held = await old.call("send_payment", { to: "x", amount: 500 });
  skewMs = 1_000_000;
  expect((await old.send("GET api/calls")).body.error.message).toContain("Sign in again");
  await as("bob").approve(held);
  await eventually(async () =>
    expect((await store.calls([held.callId]))[0]).toMatchObject({ state: "ready", postponed: expect.any(Number) }),
  );
  expect(bank.transfers).toEqual([]);

  expect((await bearer(await provider.sign()).outcome(held)).status).toBe("succeeded");
  expect(bank.transfers).toHaveLength(1);
});

describe("with a role lookup", () => {
  async function lookedUp(rules) {
    const provider = await startIssuer();
    const service = { status: 200, answer: { roles: ["operator"], department: "ignored" }, asked: [] };
    const url = await onLoopback((request, response) => {
      service.asked.push({
        ...Object.fromEntries(new URL(request.url, url).searchParams),
        key: request.headers["x-key"],
      });
      response.writeHead(service.status).end(JSON.stringify(service.answer));
    });
    return { provider, service, ...(await trusting(provider, rules, { lookup: { url, headers: { "x-key": "k" } } })) };
  }

  test("its answer counts at once, in place of the token's, and its failure lets nobody in", async () => {
    const { provider, service, bearer } = await lookedUp();
    const client = bearer(await provider.sign({ sub: "a&id=b", roles: ["operator"] }));
    const status = async () => (await client.send("GET api/overview")).status;
    expect(await status()).toBe(200);
    expect(service.asked[0]).toEqual({
      id: `${provider.issuer}#a&id=b`,
      issuer: provider.issuer,
      subject: "a&id=b",
      key: "k",
    });
    for (const [change, expected] of [
      [{ answer: {} }, 403],
      [{ status: 404 }, 401],
      [{ status: 500 }, 503],
      [{ status: 200, answer: { roles: "all" } }, 503],
    ]) {
      Object.assign(service, change);
      expect(await status()).toBe(expected);
    }
  });

  test("an answer with no tenant leaves the person in the token's", async () => {
    const { provider, bearer } = await lookedUp({ claims: { tenant: "org" } });
    const { user } = await bearer(await provider.sign({ org: "acme", name: "Ann" })).ok("GET api/session");
    expect(user).toMatchObject({ name: "Ann", tenant: "acme", can: { operate: true, administer: false } });
  });
});

describe("an issuer's operator does not become an administrator", () => {
  const rolesOnly = async () => ({ url: await onLoopback((_, response) => response.end('{"roles":["operator"]}')) });

  async function sessionOn({ store, url }, principal) {
    const visitor = browser();
    await visitor.step(await issueSignInLink(store, { url, principal, now: Date.now() }));
    return visitor;
  }

  /** Signs an operator in, and gives their session on a server that was restarted with the `after` settings. */
  async function restarted(provider, before, after) {
    const shared = { file: join(temporaryFolder(), "shared.db"), publicUrl: "http://localhost:8787" };
    const first = await serve({ ...shared, auth: before });
    await first.bearer(await provider.sign({ roles: ["operator"], iat: seconds() - 10 })).ok("GET api/overview");
    const visitor = await sessionOn(first, `${provider.issuer}#u1`);
    await first.close();
    const second = await serve({ ...shared, auth: after });
    return { ...second, operator: await visitor.page(second.url) };
  }

  test("when the issuer is taken out, and the lookup still knows their roles", async () => {
    const [provider, lookup] = [await startIssuer(), await rolesOnly()];
    const issuers = [{ issuer: provider.issuer, audience, tenant: "globex" }];
    const { operator, runtime } = await restarted(provider, { issuers, lookup }, { lookup });
    expect((await operator.send("GET api/audit")).status).toBe(401);
    expect((await kernelOf(runtime).principal(`${provider.issuer}#u1`)).tenant).toBe("globex");
  });

  test("when no token has named their tenant yet", async () => {
    const provider = await startIssuer();
    const server = await trusting(provider, { claims: { tenant: "org" } }, { lookup: await rolesOnly() });
    const operator = await (await sessionOn(server, `${provider.issuer}#u1`)).page(server.url);
    expect((await operator.send("GET api/audit")).status).toBe(401);
    await server.bearer(await provider.sign({ org: "globex" })).ok("GET api/overview");
    expect((await operator.send("GET api/audit")).status).toBe(403);
  });

  test.each([{ tenant: "globex" }, { claims: { tenant: "org" } }])(
    "by claims that were stored before the issuer had %j",
    async (rules) => {
      const provider = await startIssuer();
      const issuer = { issuer: provider.issuer, audience };
      const { operator, bearer } = await restarted(
        provider,
        { issuers: [issuer] },
        { issuers: [{ ...issuer, ...rules }] },
      );
      expect((await operator.send("GET api/audit")).status).toBe(401);
      await bearer(await provider.sign({ roles: ["operator"], org: "globex" })).ok("GET api/overview");
      expect((await operator.send("GET api/audit")).status).toBe(403);
    },
  );
});

test.each([
  [{ issuers: [{ issuer: "http://login.example", audience }] }, "Use https://"],
  [{ issuers: [{ issuer: "https://login.example" }] }, "`audience`"],
  [{ apiKeys: [{ name: "n", principal: "p", hash: "csk_the_key_itself" }] }, "not the key"],
  [{ apikeys: [] }, "apikeys"],
])("the settings %j are refused", (auth, cause) => {
  expect(() => createDirectory({ store: undefined, auth })).toThrow(cause);
});

test("MCP clients are told the issuer's scopes, which can't include the one that approves", async () => {
  const provider = await startIssuer();
  const { nobody } = await trusting(provider, { scopes: ["api://countersign/tools"] }, {}, { mcp: () => undefined });
  const metadata = await nobody.ok("GET .well-known/oauth-protected-resource/mcp");
  expect(metadata.scopes_supported).toEqual(["api://countersign/tools"]);
  const { headers } = await nobody.send("POST mcp", {});
  expect(headers.get("www-authenticate")).toContain('scope="api://countersign/tools"');
  await expect(trusting(provider, { scopes: ["api://x/countersign:approve"] })).rejects.toThrow("leave out the one");
});
