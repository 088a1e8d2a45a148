import { once } from "node:events";
import { createServer } from "node:http";
import { defineTool, refuse } from "countersign";
import { runDrills } from "countersign/testing";
import { expect, test } from "vitest";

/** A ticket system on loopback that deduplicates on the key in the path, and can be asked about it. */
function setupWith(execute) {
  return async () => {
    const tickets = [];
    const server = createServer(({ method, url }, response) => {
      if (method === "POST" && (url === "/" || !tickets.includes(url))) tickets.push(url);
      response.end(JSON.stringify(tickets));
    }).listen(0, "127.0.0.1");
    await once(server, "listening");
    const send = async (path, method) =>
      (await fetch(`http://127.0.0.1:${server.address().port}/${path}`, { method })).json();
    const tool = defineTool({
      name: "open_ticket",
      description: "Open a ticket.",
      effect: "draft",
      input: { type: "object" },
      authorize: () => true,
      execute: ({ idempotencyKey }) => execute((path) => send(path, "POST"), idempotencyKey),
      reconcile: async () => ({ status: (await send("", "GET")).length > 0 ? "applied" : "unsure" }),
    });
    return {
      tools: [tool],
      principal: (id) => ({ id }),
      state: () => send("", "GET"),
      samples: [{ tool: "open_ticket", arguments: {}, as: "user" }],
      close: () => server.close().closeAllConnections(),
    };
  };
}

test.each([
  ["lets the error be thrown", (post) => post(""), "passed", /nothing was sent again/],
  ["retries under its key", (post, key) => post(key).catch(() => post(key)), "passed", /nothing was sent again/],
  [
    "retries under its key, and then makes a second request",
    (post, key) =>
      post(key)
        .catch(() => post(key))
        .then(() => post(`${key}-note`)),
    "passed",
    /nothing was sent again/,
  ],
  ["retries with no key", (post) => post("").catch(() => post("")), "failed", /took effect twice/],
  ["refuses with TIMEOUT", (post) => post("").catch(() => refuse("TIMEOUT", "Slow.")), "failed", /took effect twice/],
  ["refuses for good", (post) => post("").catch(() => refuse("INTERNAL", "Failed.")), "failed", /reported as INTERNAL/],
])("after fetch times out, a tool that %s", async (_, execute, status, observed) => {
  const real = fetch;
  const options = { runRealChanges: true, drills: ["timeout-after-success"], waitMs: 20_000 };
  const { results } = await runDrills(setupWith(execute), options);
  expect(results).toMatchObject([{ status, observed: expect.stringMatching(observed) }]);
  expect(fetch).toBe(real);
});
