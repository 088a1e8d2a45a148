import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { serveConfig } from "./serve.fixture.ts";

const id = "2064875200729235458";
const amount = "12345678901234567.89";
const png = Buffer.concat([Buffer.from("89504e470d0a1a0a", "hex"), Buffer.alloc(60_000, "picture")]);

const int64 = { type: "integer", format: "int64" };
const responses = { 200: { description: "Done." } };
const properties = { payee: int64, amount: { type: "number" }, count: { type: "integer" }, note: { type: "string" } };
const document = {
  openapi: "3.0.3",
  info: { title: "Ledger", version: "1" },
  paths: {
    "/accounts/{id}/quote": {
      post: {
        operationId: "quote",
        parameters: [{ name: "id", in: "path", required: true, schema: int64 }],
        requestBody: { content: { "application/json": { schema: { type: "object", properties } } } },
        responses,
      },
    },
    "/receipt": { get: { operationId: "receipt", responses } },
  },
};

/** A gateway in front of a REST API that keeps each request's text, and answers with it. */
async function gateway() {
  const received = [];
  const api = createServer(async (request, response) => {
    if (request.url === "/receipt") return void response.writeHead(200, { "content-type": "image/png" }).end(png);
    const body = Buffer.concat(await request.toArray()).toString();
    received.push(`${request.url} ${body}`);
    response.writeHead(200, { "content-type": "application/json" }).end(body);
  });
  await once(api.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void api.close().closeAllConnections());
  const source = { openapi: "api.json", baseUrl: `http://127.0.0.1:${api.address().port}` };
  const served = await serveConfig(
    { sources: { ledger: { ...source, tools: { quote: { effect: "read" }, receipt: {} } } } },
    { files: { "api.json": JSON.stringify(document) } },
  );
  return { ...served, received };
}

test("long numbers cross the gateway and the HTTP API whole, given as numbers or as strings", async () => {
  const { post, api, received } = await gateway();
  for (const quote of ["", '"']) {
    const [long, decimal] = [id, amount].map((digits) => quote + digits + quote);
    const call = `{"name":"quote","arguments":{"id":${long},"payee":${long},"amount":${decimal},"count":"2","note":null}}`;
    const overMcp = await (
      await post("alice", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":${call}}`)
    ).text();
    for (const told of [id, amount, "were omitted"]) expect(overMcp).toContain(told);
    expect((await api("alice").ok("POST api/calls", call)).output).toEqual({ payee: id, amount, count: 2 });
  }
  expect(received).toEqual(Array(4).fill(`/accounts/${id}/quote {"payee":${id},"amount":${amount},"count":2}`));
});

test("a REST reply's picture reaches an MCP client as an image, and an HTTP client as its bytes", async () => {
  const { connect, api } = await gateway();
  const { content } = await (await connect("alice")).call("receipt");
  expect(content).toContainEqual({ type: "image", mimeType: "image/png", data: png.toString("base64") });
  const { callId, files } = await api("alice").call("receipt", {});
  const reply = await api("alice").raw(`GET api/calls/${callId}/files/${files[0].id}`);
  expect(Buffer.from(await reply.arrayBuffer()).equals(png)).toBe(true);
});
