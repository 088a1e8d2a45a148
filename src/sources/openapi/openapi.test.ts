import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { isRefusal } from "../../core/model/errors.ts";
import { scratchFolder } from "../mcp/seats.fixture.ts";
import { restApi, shopDocument } from "./api.fixture.ts";
import { openApiTools } from "./index.ts";
import { describeOperation, operationsOf } from "./operation.ts";
import { buildRequest, checkPlacement } from "./request.ts";

async function shop(id, fields = {}) {
  const api = await restApi();
  const { baseUrl } = api;
  const [tool] = await openApiTools({
    document: shopDocument,
    baseUrl,
    headers: { "X-Key": "k" },
    tools: { [id]: fields },
  });
  async function run(input) {
    try {
      const context = {
        input,
        principal: { id: "alice" },
        idempotencyKey: "key-1",
        signal: new AbortController().signal,
      };
      return { output: await tool.execute(context) };
    } catch (error) {
      return isRefusal(error) ? { refused: error.code, retryAfterMs: error.retryAfterMs } : { unknown: true };
    }
  }
  return { api, tool, run };
}

test("an operation becomes a narrow tool, and is sent with the caller and the key", async () => {
  const { api, tool, run } = await shop("refund");
  expect(tool).toMatchObject({ name: "refund", effect: "write", approval: "self" });
  expect(tool.input).toEqual({
    type: "object",
    properties: {
      id: { type: "string" },
      cents: { type: "integer", exclusiveMinimum: 0 },
      note: { type: ["string", "null"] },
    },
    required: ["id", "cents"],
    additionalProperties: false,
  });
  expect(await run({ id: "订单 7?#", cents: 5 })).toEqual({ output: { ok: true } });
  expect(api.requests).toMatchObject([
    {
      method: "POST",
      url: `/v1/orders/${encodeURIComponent("订单 7?#")}/refunds`,
      body: '{"cents":5}',
      headers: { "x-key": "k", "idempotency-key": "key-1", "countersign-principal": "alice" },
    },
  ]);
});

test("an operation with no id is named by its route", async () => {
  expect((await shop("DELETE /orders/{id}")).tool).toMatchObject({ name: "DELETE_orders_id", effect: "write" });
});

test("no argument sets a header that routes or signs in, or another parameter", async () => {
  const { api, tool, run } = await shop("findOrders");
  expect(Object.keys(tool.input.properties)).toEqual(["status", "filter", "X-Locale"]);
  expect(await run({ "X-Locale": "en\r\nX-Key: other" })).toMatchObject({ refused: "INVALID_ARGUMENT" });
  expect(await run({ filter: { status: "all" } })).toMatchObject({ refused: "INVALID_ARGUMENT" });
  await run({ status: ["a&b=c", "d"] });
  expect(api.requests.map(({ url }) => url)).toEqual(["/v1/orders?status=a%26b%3Dc&status=d"]);
});

test.each(["..", ".", "", "../admin", "a/b", "a\\b", "%2e%2e", "%252F", "..;x", "a\nb"])(
  "the path value %j is refused before anyone is asked, and never sent",
  async (id) => {
    const { api, tool, run } = await shop("getOrder");
    expect(tool.validate({ input: { id } })).toMatchObject({ code: "INVALID_ARGUMENT" });
    expect(await run({ id })).toMatchObject({ refused: "INVALID_ARGUMENT" });
    expect(api.requests).toEqual([]);
  },
);

test("any accepted path value stays one segment on the same host", () => {
  const operation = describeOperation(shopDocument, "refund", operationsOf(shopDocument).get("refund"), []);
  const piece = fc.oneof(
    fc.constantFrom(".", "..", "/", "%", "2e", "?", "#", "@", ":", ";", " "),
    fc.string({ maxLength: 2 }),
  );
  const property = fc.property(fc.array(piece, { maxLength: 5 }), (pieces) => {
    const id = pieces.join("");
    fc.pre(!checkPlacement(operation, { id }));
    const { url } = buildRequest(new URL("http://shop.invalid/v1"), operation, { id, cents: 1 });
    expect([url.origin, url.search, url.hash]).toEqual(["http://shop.invalid", "", ""]);
    expect(url.pathname.split("/").map(decodeURIComponent)).toEqual(["", "v1", "orders", id, "refunds"]);
  });
  fc.assert(property, { seed: 6, numRuns: 500 });
});

test.each([
  [422, { refused: "INVALID_ARGUMENT" }],
  [409, { refused: "CONFLICT" }],
  [429, { refused: "RATE_LIMITED", retryAfterMs: 2000 }],
  [402, { refused: "FORBIDDEN" }],
  [500, { unknown: true }],
  [504, { unknown: true }],
  [307, { unknown: true }],
])("a change that is answered %i is sent once", async (status, conclusion) => {
  const { api, run } = await shop("refund", { refusals: [{ status: 402, code: "FORBIDDEN" }] });
  api.answer = (response) => response.writeHead(status, { "retry-after": "2", location: "/elsewhere" }).end();
  expect(await run({ id: "7", cents: 5 })).toMatchObject(conclusion);
  expect(api.requests).toHaveLength(1);
});

test("a lost reply is unknown, and a refused connection is not", async () => {
  const { api, run } = await shop("refund");
  api.answer = (response) => response.destroy();
  expect(await run({ id: "7", cents: 5 })).toEqual({ unknown: true });
  await api.stop();
  expect(await run({ id: "7", cents: 5 })).toMatchObject({ refused: "UNAVAILABLE" });
  expect(api.requests).toHaveLength(1);
});

test("a YAML document reads the same with a byte-order mark and CRLF", async () => {
  const file = join(scratchFolder(), "shop.yaml");
  writeFileSync(file, `\ufeff${stringify(shopDocument).replaceAll("\n", "\r\n")}`);
  const load = async (document) =>
    (await openApiTools({ document, baseUrl: "http://shop.invalid", tools: { refund: {} } }))[0];
  expect((await load(file)).version).toBe((await load(shopDocument)).version);
});

test.each([
  [Buffer.from("openapi: 3.0.3\ninfo: { title: Café }", "latin1"), /shop\.yaml is not UTF-8/],
  [Buffer.from("\ufeffopenapi: 3.0.3", "utf16le"), /shop\.yaml is not UTF-8/],
  ["openapi: 3.0.3\rinfo:\r\ttitle: Shop", /shop\.yaml:3: Tabs/],
  ["```yaml\nopenapi: 3.0.3\n```", /shop\.yaml:1: .*Markdown fence/],
])("a document that can't be read is refused with the cause (%#)", async (content, message) => {
  const document = join(scratchFolder(), "shop.yaml");
  writeFileSync(document, content);
  await expect(openApiTools({ document, tools: {} })).rejects.toThrow(message);
});

test.each([
  [{ document: { swagger: "1.2" } }, "is not an OpenAPI document"],
  [{ baseUrl: undefined, tools: { refund: {} } }, "Give one as baseUrl"],
  [{ tools: { nope: {} } }, 'no operation "nope"'],
  [{ tools: { upload: {} } }, "upload takes application/xml"],
])("%j is an error that names its cause", async (options, message) => {
  await expect(
    openApiTools({ document: shopDocument, baseUrl: "http://shop.invalid", tools: {}, ...options }),
  ).rejects.toThrow(message);
});
