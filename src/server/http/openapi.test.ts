import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, test } from "vitest";
import { routes } from "./router.ts";
import { eventually, serve } from "./server.fixture.ts";

test("the document has every route, and each reference resolves", async () => {
  const { nobody, url } = await serve({ basePath: "/ops" });
  const document = await nobody.ok("GET api/openapi.json");
  expect(document).toMatchObject({ openapi: "3.1.0", servers: [{ url }] });
  const operations = Object.values(document.paths).flatMap(Object.values);
  expect(operations.map(({ operationId }) => operationId).sort()).toEqual(routes.map(({ name }) => name).sort());
  const references = new Set(JSON.stringify(document).match(/(?<="\$ref":")[^"]*/g));
  const schemas = Object.keys(document.components.schemas).map((name) => `#/components/schemas/${name}`);
  expect([...references].sort()).toEqual(schemas.sort());
  expect(document.paths["/api/calls"].post.parameters).toMatchObject([{ name: "Idempotency-Key", in: "header" }]);
});

test("real replies fit the document", async () => {
  const { as, nobody } = await serve({ homeTenant: "acme" });
  const document = await nobody.ok("GET api/openapi.json");
  const ajv = new Ajv2020({ strict: false, validateFormats: false }).addSchema(document, "api");
  const olga = as("olga");
  const held = await olga.call("send_payment", { to: "x", amount: 50 });
  await olga.call("send_wire", { to: "x", amount: 1 });
  await olga.call("send_payment", {});
  const { runId } = await olga.ok("POST api/runs", { name: "assistant", prompt: "Pay 5" });
  await eventually(async () => expect((await olga.ok("GET api/attention")).items).toHaveLength(1));

  const ids = { calls: held.callId, approvals: held.approval.id, runs: runId, conversations: "http" };
  const reads = routes.filter(({ method, reply }) => method === "GET" && reply);
  const requests = [
    ...reads.map(({ path }) => ["get", path]),
    ["post", "/api/turns", { conversation: "c", format: "anthropic" }],
    ["post", "/api/calls", { name: "get_balance" }],
    ["post", "/api/calls", {}],
    ["post", "/api/audit/verify"],
    ["post", "/api/approvals/:id/edit", { digest: held.approval.digest, arguments: { to: "x", amount: 40 } }],
  ];
  for (const [method, path, given] of requests) {
    const address = path.slice(1).replace(":id", ids[path.split("/")[2]]).replace("/search", "/search?q=pay");
    const { status, body } = await olga.send(`${method.toUpperCase()} ${address}`, given);
    if (method === "get") expect(status, path).toBe(200);
    const { responses } = document.paths[path.replace(":id", "{id}")][method];
    const { $ref } = (responses[status] ?? responses.default).content["application/json"].schema;
    expect(ajv.validate({ $ref: `api${$ref}` }, body), `${path}: ${ajv.errorsText()}`).toBe(true);
  }
});
