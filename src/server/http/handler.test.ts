import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { Hono } from "hono";
import { describe, expect, test, vi } from "vitest";
import { StoreError } from "../../core/model/errors.ts";
import { createHandler, listen } from "../index.ts";
import { eventually, keys, serve, temporaryFolder } from "./server.fixture.ts";

/** `fetch` won't set Host or send a path as it is written. */
function statusOf(port, path, headers) {
  return new Promise((resolve, reject) => {
    request({ host: "127.0.0.1", port, path, headers, agent: false }, (response) =>
      resolve(response.resume().statusCode),
    )
      .on("error", reject)
      .end();
  });
}

describe("Host and Origin", () => {
  test("only loopback and the configured names are answered, but probes always are", async () => {
    const { listener } = await serve({ publicUrl: "https://approvals.example", allowedHosts: ["Inside.example"] });
    const status = (host, path = "/api/session") => statusOf(listener.port, path, { host });
    for (const host of ["localhost:1", "[::1]:1", "approvals.example", "inside.example:8787"])
      expect(await status(host), host).toBe(200);
    for (const host of ["other.example", "localhost.other.example", "127.0.0.1.other.example"])
      expect(await status(host), host).toBe(403);
    expect(await status("pod.example", "/readyz")).toBe(200);
  });

  test("another site's page is refused even with a credential, unless it is allowed", async () => {
    const { as, url, bank } = await serve({ allowedOrigins: ["https://app.example"] });
    const pay = (headers) =>
      as("alice").send("POST api/calls", { name: "send_payment", arguments: { to: "x", amount: 1 } }, headers);
    for (const origin of ["https://other.example", "null", "http://127.0.0.1:1"])
      expect((await pay({ origin })).status).toBe(403);
    expect((await pay({ "sec-fetch-site": "cross-site" })).status).toBe(403);
    expect(bank.transfers).toEqual([]);

    expect((await pay({ origin: url })).status).toBe(200);
    const { status, headers } = await as("alice").send("OPTIONS api/calls", undefined, {
      origin: "https://app.example",
      "access-control-request-headers": "authorization",
    });
    expect([
      status,
      headers.get("access-control-allow-origin"),
      headers.get("access-control-allow-credentials"),
    ]).toEqual([204, "https://app.example", null]);
  });

  test("an allowed page can't decide with the cookie of the host's own login", async () => {
    const authenticate = ({ headers }) =>
      headers.get("cookie") === "login=bob" ? { principal: "bob", canApprove: true } : undefined;
    const { as, nobody } = await serve({ allowedOrigins: ["https://app.example"], authenticate });
    const { callId, approval } = await as("alice").call("send_payment", { to: "x", amount: 500 });
    // A POST with no body needs no preflight, so the browser sends it with its cookies.
    const reject = (site) =>
      nobody.send(`POST api/approvals/${approval.id}/reject`, undefined, {
        cookie: "login=bob",
        origin: "https://app.example",
        "sec-fetch-site": site,
      });
    expect((await reject("same-site")).status).toBe(403);
    expect((await as("alice").ok(`GET api/calls/${callId}`)).state).toBe("held");
    // The console's own page, behind a proxy that rewrites Host.
    expect((await reject("same-origin")).status).toBe(200);
  });

  test("nothing but loopback is served without authentication", async () => {
    const { runtime } = await serve();
    for (const options of [{}, { anonymous: "alice" }, { switchBetween: ["alice"], authenticate: () => undefined }]) {
      await expect(listen(createHandler({ runtime, ...options }), { host: "0.0.0.0", port: 0 })).rejects.toThrow(
        "without authentication",
      );
    }
    expect(() => createHandler({ runtime, anonymous: "alice", publicUrl: "https://a.example" })).toThrow(
      "needs authentication",
    );
  });

  test("an anonymous local caller proposes but can't approve, and a relayed one is nobody", async () => {
    const { nobody } = await serve({ anonymous: "alice" });
    const { id, digest } = (await nobody.call("send_payment", { to: "x", amount: 50 })).approval;
    expect((await nobody.send(`POST api/approvals/${id}/approve`, { digest })).status).toBe(403);
    expect((await nobody.send("GET api/calls", undefined, { "x-forwarded-for": "192.0.2.1" })).status).toBe(401);
  });
});

describe("bad input", () => {
  test.each([
    ["text that is not JSON", '{"name":', {}, "not JSON"],
    ["a form", "name=x", { "content-type": "application/x-www-form-urlencoded" }, "Content-Type: application/json"],
    ["a field that does not exist", { name: "get_balance", principal: "bob" }, {}, '"principal"'],
    ["a missing field", {}, {}, "name:"],
    ["a list", "[]", {}, "expected object"],
  ])("%s is refused by name", async (_, body, headers, cause) => {
    const { as } = await serve();
    const { status, body: problem } = await as("alice").send("POST api/calls", body, headers);
    expect([status, problem.error.message]).toEqual([400, expect.stringContaining(cause)]);
  });

  test("a byte-order mark and CRLF change nothing, and deep nesting is a refusal", async () => {
    const { as } = await serve();
    expect((await as("alice").ok("POST api/calls", '\ufeff{\r\n"name": "get_balance"\r\n}\r\n')).status).toBe(
      "succeeded",
    );
    const deep = `{"name":"get_balance","arguments":{"account":${"[".repeat(100_000)}${"]".repeat(100_000)}}}`;
    expect((await as("alice").ok("POST api/calls", deep)).error.code).toBe("INVALID_ARGUMENT");
  });

  test("a wrong method or path says what exists", async () => {
    const { as } = await serve();
    expect((await as("alice").send("GET api/responses")).body.error.message).toContain("takes POST");
    expect((await as("alice").send("GET api/nothing")).body.error.message).toContain("openapi.json");
  });

  test("a wrong setting is named", async () => {
    const { runtime } = await serve();
    expect(() => createHandler({ runtime, limits: { bodyByte: 1 } })).toThrow("bodyByte");
  });
});

describe("limits", () => {
  test("a body past the limit is refused, declared or not", async () => {
    const { as, url } = await serve({ limits: { bodyBytes: 1000 }, mcp: () => Response.json({}) });
    const body = JSON.stringify({ name: "get_balance", arguments: { account: "a".repeat(2000) } });
    for (const path of ["api/calls", "mcp"]) {
      expect((await as("alice").send(`POST ${path}`, body)).status).toBe(413);
      const headers = { authorization: `Bearer ${keys.alice}`, "content-type": "application/json" };
      const chunked = await fetch(`${url}/${path}`, {
        method: "POST",
        headers,
        body: new Blob([body]).stream(),
        duplex: "half",
      });
      expect(chunked.status).toBe(413);
    }
  });

  test("an agent that uses up its requests locks out nobody else", async () => {
    const { as } = await serve({ limits: { requestsPerMinute: 2 } });
    for (const _ of [1, 2]) await as("alice's agent").ok("GET api/tools");
    const { status, headers } = await as("alice's agent").send("GET api/tools");
    expect([status, Number(headers.get("retry-after")) > 0]).toEqual([429, true]);
    await as("alice").ok("GET api/tools");
  });

  test("refused credentials are limited by the address that the proxy saw", async () => {
    const { bearer, as } = await serve({ proxies: 1, limits: { signInsPerMinute: 1 } });
    const from = async (client, chain) =>
      (await client.send("GET api/tools", undefined, { "x-forwarded-for": chain })).status;
    expect(await from(bearer("wrong"), "made-up, 192.0.2.1")).toBe(401);
    expect(await from(bearer("wrong"), "made-up-again, 192.0.2.1")).toBe(429);
    expect(await from(bearer("wrong"), "192.0.2.2")).toBe(401);
    expect(await from(as("alice"), "192.0.2.1")).toBe(200);
  });
});

describe("the console's files", () => {
  test("are served with a strict policy, and nothing beside them is", async () => {
    const root = temporaryFolder();
    mkdirSync(join(root, "build/assets"), { recursive: true });
    for (const file of ["build/index.html", "build/assets/app.js", "private.txt"])
      writeFileSync(join(root, file), file);
    const { nobody, listener, url } = await serve({ basePath: "/ops", console: { folder: join(root, "build") } });

    const { text, headers } = await nobody.send("GET ");
    expect(text).toBe("build/index.html");
    expect(headers.get("content-security-policy")).toMatch(/^default-src 'none';.*frame-ancestors 'none'$/);
    expect(headers.get("content-security-policy")).not.toMatch(/unsafe|https?:|\*/);
    expect(headers.get("x-content-type-options")).toBe("nosniff");
    expect((await nobody.send("GET assets/app.js")).headers.get("content-type")).toContain("javascript");
    expect((await fetch(url, { redirect: "manual" })).headers.get("location")).toBe(`${url}/`);
    for (const path of ["/ops/../private.txt", "/ops/..%2fprivate.txt", "/api/session", "/opsx/"]) {
      expect(await statusOf(listener.port, path), path).toBe(404);
    }
  });
});

test("mounted in a host's own server, it uses the host's login", async () => {
  const { runtime, bank } = await serve();
  const authenticate = ({ headers }) =>
    headers.has("x-user") && {
      principal: headers.get("x-user"),
      canApprove: true,
      onBehalfOf: headers.get("x-for") ?? undefined,
    };
  const handler = createHandler({
    runtime,
    basePath: "/tools",
    authenticate,
    extra: (_, { principal }, path) => Response.json({ principal, path }),
  });
  const app = new Hono().all("/tools/*", (context) => handler.fetch(context.req.raw));
  const send = (path, headers, body) =>
    app.request(`https://shop.example/tools/${path}`, {
      method: body ? "POST" : "GET",
      headers: { "content-type": "application/json", ...headers },
      body: JSON.stringify(body),
    });

  expect((await send("api/calls")).status).toBe(401);
  expect((await send("api/calls", { "x-user": "ghost" })).status).toBe(401);
  await send(
    "api/calls",
    { "x-user": "dave", "x-for": "alice" },
    { name: "send_payment", arguments: { to: "x", amount: 1 } },
  );
  expect(bank.transfers).toHaveLength(1);
  expect((await (await send("api/calls", { "x-user": "alice" })).json()).items).toMatchObject([
    { principal: "alice", delegate: "dave" },
  ]);
  expect(await (await send("api/extra/mailbox", { "x-user": "bob" })).json()).toEqual({
    principal: "bob",
    path: "/mailbox",
  });
  await handler.close();
});

test("the log has one JSON line a request, with no credential, query or argument", async () => {
  const { as, logs } = await serve();
  const { headers } = await as("alice").send("GET api/calls?q=private-words");
  await as("alice").call("get_balance", { account: "private-words" });
  expect(logs.find(({ requestId }) => requestId === headers.get("x-request-id"))).toMatchObject({
    level: "info",
    route: "/api/calls",
    status: 200,
    principal: "alice",
  });
  expect(JSON.stringify(logs)).not.toMatch(/private-words|csk_/);
});

test("a store that is down fails readiness and requests, and only the log says why", async () => {
  const { as, nobody, store, logs } = await serve();
  expect((await nobody.send("HEAD readyz")).status).toBe(200);
  for (const method of ["record", "findCalls"])
    vi.spyOn(store, method).mockRejectedValue(new StoreError("disk on db-7 is full"));
  const replies = [
    await nobody.send("GET healthz"),
    await nobody.send("GET readyz"),
    await as("alice").send("GET api/calls"),
  ];
  vi.restoreAllMocks();
  expect(replies.map(({ status }) => status)).toEqual([200, 503, 503]);
  expect(replies[2].text).not.toContain("db-7");
  expect(logs.at(-1).cause).toContain("db-7");
});

describe("shutting down", () => {
  test("finishes a running change, ends streams and waits, and takes nothing new", async () => {
    const { as, nobody, bank, listener } = await serve();
    const held = await as("alice").call("send_payment", { to: "y", amount: 500 });
    const waiting = as("alice").send(`GET api/calls/${held.callId}/outcome?waitMs=120000`);
    const stream = await as("alice").watch();
    const { reached, release } = bank.pause();
    const running = as("alice").call("send_payment", { to: "x", amount: 1 });
    await reached();

    const closed = listener.close();
    await stream.ended;
    expect((await waiting).body.status).toBe("held");
    expect((await nobody.send("GET readyz")).status).toBe(503);
    expect((await as("alice").send("POST api/calls", { name: "get_balance" })).status).toBe(503);
    release();
    expect((await running).status).toBe("succeeded");
    await closed;
    await expect(nobody.send("GET healthz")).rejects.toThrow();
  });

  test("does not wait for a connection that has sent nothing", async () => {
    const { listener, nobody } = await serve({ listening: { drainMs: 3_600_000 } });
    const silent = connect(listener.port, "127.0.0.1").resume();
    await once(silent, "connect");
    await nobody.ok("GET healthz");
    const [[hadError]] = await Promise.all([once(silent, "close"), listener.close()]);
    expect(hadError).toBe(false);
  });

  test("gives up after drainMs", async () => {
    const { as, bank, listener } = await serve({ listening: { drainMs: 50 } });
    const { reached, release } = bank.pause();
    const cut = expect(as("alice").call("get_balance", {})).rejects.toThrow();
    await reached();
    await listener.close();
    await cut;
    release();
  });
});

test.each([{ "idempotency-key": "k" }, {}])(
  "a dropped request's change finishes, and its repeat with %j gets the result",
  async (key) => {
    const { as, bank, url, nobody } = await serve();
    const { reached, release } = bank.pause();
    const body = JSON.stringify({ name: "send_payment", arguments: { to: "x", amount: 1 } });
    const headers = { authorization: `Bearer ${keys.alice}`, "content-type": "application/json", ...key };
    const leaving = request(`${url}/api/calls`, { method: "POST", headers, agent: false }).end(body);
    await reached();
    await once(leaving.destroy(), "error");
    // By the end of a later request, the server has seen the connection close.
    await nobody.ok("GET healthz");
    release();
    await eventually(async () => expect((await as("alice").ok("GET api/calls")).items[0].state).toBe("succeeded"));
    expect(await as("alice").ok("POST api/calls", body, key)).toMatchObject({ status: "succeeded", replayed: true });
    expect(bank.transfers).toHaveLength(1);
  },
);

test("a port in use is named", async () => {
  const { handler, listener } = await serve();
  await expect(listen(handler, { port: listener.port })).rejects.toThrow(
    `Port ${listener.port} on 127.0.0.1 is in use`,
  );
});
