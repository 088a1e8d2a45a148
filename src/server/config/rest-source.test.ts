import { expect, test } from "vitest";
import { restApi, shopDocument } from "../../sources/openapi/api.fixture.ts";
import { serveConfig, writeConfig } from "../serve.fixture.ts";
import { loadConfig } from "./index.ts";

const refund = { name: "refund", arguments: { id: "7", cents: 5 } };
const reply = (response, body, status = 200, headers = {}) =>
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));

async function shop(source, document = shopDocument) {
  const api = await restApi();
  const settings = { sources: { shop: { openapi: "shop.json", baseUrl: api.baseUrl, ...source } } };
  const gateway = await serveConfig(settings, { files: { "shop.json": JSON.stringify(document) } });
  const alice = gateway.runtime.as("alice");
  let turns = 0;
  const call = (proposal = refund) => alice.turn({ conversation: `c${turns++}` }).call(proposal);
  return { api, gateway, alice, call };
}

async function checked(source, document = shopDocument) {
  const warnings = [];
  const log = { info() {}, error() {}, warn: (_, message) => warnings.push(message) };
  const settings = { sources: { shop: { openapi: "shop.json", baseUrl: "http://shop.invalid", ...source } } };
  const { tools } = await loadConfig(writeConfig(settings, { "shop.json": JSON.stringify(document) }), log);
  return { warnings, tools: Object.fromEntries(tools.map((tool) => [tool.name, tool])) };
}

test("globs choose operations, later ones and names have the last word, and what can't be sent is left out", async () => {
  const rules = {
    refund: { approval: { role: "manager" } },
    "*": { timeoutMs: 5 },
    "POST /*": { approval: "never" },
    "DELETE *": { hidden: true },
  };
  const { tools, warnings } = await checked({ tools: rules });
  expect(Object.keys(tools).sort()).toEqual(["findOrders", "getOrder", "refund"]);
  expect(tools.refund).toMatchObject({ approval: { role: "manager" }, timeoutMs: 5, source: "shop" });
  expect(warnings).toEqual([expect.stringMatching(/^Left out\. .*upload takes application\/xml/)]);
});

test.each([
  [{ "list*": {} }, /yaml:6: sources\.shop\.tools\.list\*: The document has no operation/],
  [{ "get*": { allow: "input.idd == '1'" } }, /yaml:7: sources\.shop\.tools\.get\*\.allow: .*"id"/],
  [{ getOrder: { slashes: ["path"] } }, /yaml:6: .*has no such parameter/],
  [{ refund: { succeeded: "reslt.code == 0" } }, /yaml:7: .*succeeded: .*Did you mean "result"/],
])("a mistake names its line: %j", async (tools, message) => {
  await expect(checked({ tools })).rejects.toThrow(message);
});

test("a document is read from its address, and gets the source's headers only on the API's own origin", async () => {
  const api = await restApi();
  const swagger = { swagger: "2.0", basePath: "/v9", paths: { "/ping": { get: { tags: ["health"] } } } };
  api.answer = (response, { url }) => reply(response, url.includes("docs") ? swagger : { up: true });
  const source = { openapi: `${api.baseUrl}/docs`, headers: { "x-key": "k" }, tools: { "tag:health": {} } };
  const { runtime } = await serveConfig({ sources: { shop: source } });
  const { output } = await runtime.as("alice").turn({ conversation: "c" }).call({ name: "GET_ping" });
  expect(output).toEqual({ up: true });
  await checked({ ...source, baseUrl: api.baseUrl });
  expect(api.requests.map(({ url, headers }) => [url, headers["x-key"]])).toEqual([
    ["/v1/docs", undefined],
    ["/v9/ping", "k"],
    ["/v1/docs", "k"],
  ]);

  api.answer = (response) => response.end("<!doctype html>");
  await expect(checked(source)).rejects.toThrow(/openapi: http.*\/docs is a web page/);
  api.answer = (response) => reply(response, {}, 401);
  await expect(checked({ ...source, openapi: `${source.openapi}?key=hush` })).rejects.toThrow(
    /docs could not be read\. It answered HTTP 401/,
  );
});

test("the check warns of replies that look like envelopes, until a rule is given", async () => {
  const schema = { $ref: "#/definitions/R" };
  const document = {
    swagger: "2.0",
    paths: { "/pay": { post: { operationId: "pay", responses: { 200: { description: "", schema } } } } },
    definitions: { R: { properties: { code: { type: "integer" }, msg: { type: "string" } } } },
  };
  const tools = { pay: {} };
  expect((await checked({ tools }, document)).warnings).toEqual([expect.stringMatching(/pay look .*"succeeded"/)]);
  expect((await checked({ tools, defaults: { succeeded: "result.code == 0" } }, document)).warnings).toEqual([]);
});

test("a succeeded rule overrides the guess, a refusal frees the key, and a rule that fails leaves doubt", async () => {
  const rules = {
    approval: "never",
    key: "input.id",
    succeeded: "result.code == 1",
    refusals: [{ match: "余额不足" }],
  };
  const { api, call } = await shop({ tools: { refund: rules } });
  const on = (id) => ({ ...refund, arguments: { id, cents: 5 } });
  api.answer = (response) => reply(response, { code: 0, msg: "余额不足" });
  expect(await call()).toMatchObject({ status: "failed", error: { code: "CONFLICT" } });
  api.answer = (response) => reply(response, { code: 1, msg: "已退款" });
  expect(await call()).toMatchObject({ status: "succeeded", replayed: false });
  api.answer = (response) => reply(response, { code: 0, msg: "系统繁忙" });
  expect(await call(on("8"))).toMatchObject({ status: "unknown" });
  api.answer = (response) => reply(response, { paid: true });
  expect(await call(on("9"))).toMatchObject({ status: "unknown" });
  expect(api.requests).toHaveLength(4);
});

test("409 on an idempotent resend is asked again", async () => {
  const { api, call, alice } = await shop({ tools: { refund: { approval: "never", idempotent: true } } });
  const answers = [(r) => r.destroy(), (r) => reply(r, "still processing", 409), (r) => reply(r, { refunded: 5 })];
  api.answer = (response) => answers[api.requests.length - 1](response);
  expect(await alice.wait((await call()).callId, { timeoutMs: 20_000 })).toMatchObject({ output: { refunded: 5 } });
  expect(new Set(api.requests.map(({ headers }) => headers["idempotency-key"])).size).toBe(1);
}, 30_000);

const declaring = structuredClone(shopDocument);
declaring.paths["/refunds/{idempotency_key}"] = {
  get: {
    operationId: "findRefund",
    "x-countersign-reconciles": "refund",
    parameters: [
      { name: "idempotency_key", in: "path", schema: { type: "string" } },
      { name: "id", in: "query", required: true, schema: { type: "string" } },
    ],
  },
};

test.each([
  [true, "failed"],
  [false, "unknown"],
])("with trustDeclarations %j, a 503 that the service marks as a refusal is %s", async (trustDeclarations, status) => {
  const { api, call } = await shop({ trustDeclarations, tools: { refund: { approval: "never" } } });
  api.answer = (response) => reply(response, { detail: "账期已关闭" }, 503, { "countersign-refusal": "FORBIDDEN" });
  const error = trustDeclarations && { error: { code: "FORBIDDEN", message: "账期已关闭" } };
  expect(await call()).toMatchObject({ status, ...error });
});

test("an operation that the document marks reconciles another, only if the config believes it", async () => {
  const tools = { "*efund": { approval: "never" } };
  const { api, call, alice } = await shop({ trustDeclarations: true, tools }, declaring);
  api.answer = (response, { method }) =>
    method === "POST" ? response.destroy() : reply(response, { status: "applied", output: { refunded: 5 } });
  const { callId } = await call();
  expect(await alice.wait(callId)).toMatchObject({ status: "succeeded", output: { refunded: 5 } });
  expect(api.requests).toMatchObject([
    { method: "POST", headers: { "idempotency-key": callId } },
    { url: `/v1/refunds/${callId}?id=7`, headers: { "countersign-age-ms": expect.stringMatching(/^\d+$/) } },
  ]);
  expect(Object.keys((await checked({ trustDeclarations: true, tools }, declaring)).tools)).toEqual(["refund"]);
  expect((await checked({ tools }, declaring)).tools.refund.reconcile).toBeUndefined();
});

test("rewording an operation leaves its version, and moving it does not", async () => {
  const versionOf = async (document) => (await checked({ tools: { refund: {} } }, document)).tools.refund.version;
  const reworded = structuredClone(shopDocument);
  reworded.paths["/orders/{id}/refunds"].post.summary = "Refund it.";
  const moved = JSON.parse(JSON.stringify(shopDocument).replace("/refunds", "/payouts"));
  expect(await versionOf(reworded)).toBe(await versionOf(shopDocument));
  expect(await versionOf(moved)).not.toBe(await versionOf(shopDocument));
});

test("a 202 is marked as not confirmed, also where the result is narrowed", async () => {
  const { api, call } = await shop({ tools: { refund: { approval: "never", output: ["job"] } } });
  api.answer = (response) => reply(response, { job: 7, worker: "w1" }, 202);
  expect((await call()).output).toEqual({ job: 7, notConfirmed: expect.any(String) });
});
