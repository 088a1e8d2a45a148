import { afterAll, expect, test } from "vitest";
import { startPostgres } from "../../../test/support/postgres.ts";
import { postgres } from "../../stores/postgres/index.ts";
import { browser } from "../auth/browser.fixture.ts";
import { notify } from "../index.ts";
import { onLoopback } from "./loopback.fixture.ts";
import { eventually, serve } from "./server.fixture.ts";

const database = await startPostgres();
afterAll(() => database.stop());

test("two nodes on PostgreSQL share keys, sessions, live events and the outbox", async () => {
  const location = await database.createDatabase();
  const notices = [];
  const hook = await onLoopback((request, response) => response.end(`${notices.push(request.headers["webhook-id"])}`));
  const secret = "a secret for these tests, long enough to sign with";
  const node = () =>
    serve({
      store: postgres(location),
      publicUrl: "http://localhost:8787",
      runtime: { secret },
      beforeStart: ({ runtime }) => notify({ runtime, url: hook, channels: [{ type: "webhook", url: hook, secret }] }),
    });
  const nodes = [await node(), await node()];
  const [here, there] = nodes;

  const visitor = browser();
  await visitor.step(await there.listener.signInLink("bob", { url: there.url }));
  const bob = await visitor.page(here.url);
  const { events } = await bob.watch();

  const request = [
    "POST api/calls",
    { name: "send_payment", arguments: { to: "房东", amount: 500 } },
    { "idempotency-key": "k" },
  ];
  const held = await there.as("alice").ok(...request);
  await eventually(() => expect([events.at(-1).call?.state, notices.length]).toEqual(["held", 1]));
  await bob.approve(held);
  await there.as("alice").outcome(held);
  for (const { as } of nodes) expect((await as("alice").ok(...request)).status).toBe("succeeded");
  expect((await here.as("olga").ok("GET api/calls?q=房东%00")).items).toEqual([]);
  expect((await here.as("olga").ok("GET api/calls?tool=a%00b")).items).toEqual([]);
  expect((await here.as("olga").ok("GET api/overview")).total.states.succeeded).toBe(1);
  expect([nodes.flatMap(({ bank }) => bank.transfers).length, notices.length]).toEqual([1, 1]);
});
