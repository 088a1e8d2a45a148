import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { createApiKey } from "./auth/api-keys.ts";
import { apiKeys, principals, serveConfig } from "./serve.fixture.ts";

const responses = { 202: { description: "Started." } };
const document = {
  openapi: "3.0.3",
  info: { title: "Bank", version: "1" },
  paths: {
    "/payouts": { post: { operationId: "payOut", responses } },
    "/status": { get: { operationId: "status", responses } },
  },
};

/** A gateway in front of a bank that answers 202, and a key that may complete its payouts. */
async function gateway(payOut) {
  const bank = { payouts: 0, isDone: false };
  const api = createServer((request, response) => {
    const [status, body] = request.method === "POST" ? [202, { job: ++bank.payouts }] : [200, { done: bank.isDone }];
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  });
  await once(api.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void api.close().closeAllConnections());
  const tools = { payOut: { approval: "never", ...payOut }, status: {} };
  const hook = createApiKey({ name: "hook", principal: "bob", completes: ["payOut"] });
  const served = await serveConfig(
    {
      sources: { bank: { openapi: "api.json", baseUrl: `http://127.0.0.1:${api.address().port}`, tools } },
      auth: { principals, apiKeys: [...apiKeys, hook.entry] },
    },
    { files: { "api.json": JSON.stringify(document) } },
  );
  const complete = async (body) => {
    const headers = { authorization: `Bearer ${hook.key}`, "content-type": "application/json" };
    return (await fetch(`${served.url}/api/completions`, { method: "POST", headers, body: JSON.stringify(body) }))
      .status;
  };
  const alice = served.api("alice");
  const started = await alice.ok("POST api/calls", { name: "payOut" });
  return {
    bank,
    alice,
    complete,
    started,
    outcome: () => alice.ok(`GET api/calls/${started.callId}/outcome?waitMs=10000`),
  };
}

test("a 202 with a reference stays pending until a key that is named for the tool completes it", async () => {
  const { bank, alice, complete, started, outcome } = await gateway({ reference: "result.job" });
  const done = { tool: "payOut", reference: 1, output: { paid: true } };
  expect([started.status, (await alice.send("POST api/completions", done)).status]).toEqual(["pending", 403]);
  expect([await complete({ ...done, tool: "status" }), await complete({ ...done, output: undefined })]).toEqual([
    403, 400,
  ]);
  expect(await complete(done)).toBe(200);
  expect([(await outcome()).output, bank.payouts]).toEqual([{ paid: true }, 1]);
});

test("a 202 with `reconcile` stays pending until that finds it done", async () => {
  const { bank, started, outcome } = await gateway({
    reconcile: { tool: "status", arguments: {}, applied: "result.done" },
  });
  bank.isDone = true;
  expect([started.status, (await outcome()).status, bank.payouts]).toEqual(["pending", "succeeded", 1]);
});
