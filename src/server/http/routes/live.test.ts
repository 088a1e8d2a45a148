import { join } from "node:path";
import { expect, test } from "vitest";
import { checkPin } from "../../../sources/mcp/pins.ts";
import { eventually, principals, serve, temporaryFolder } from "../server.fixture.ts";

const lastState = ({ events }) => events.findLast(({ call }) => call)?.call.state;

test("approvers hear of a hold, and of a colleague's decision", async () => {
  const { as } = await serve();
  const carol = await as("carol").watch();
  expect(carol.events).toMatchObject([{ event: "ready" }]);
  const held = await as("alice").call("send_payment", { to: "x", amount: 500 });
  await eventually(() => expect(lastState(carol)).toBe("held"));
  await as("bob").approve(held);
  await eventually(() => expect(lastState(carol)).toBe("succeeded"));
});

test("changes made by another node arrive too", async () => {
  const file = join(temporaryFolder(), "shared.db");
  const [here, there] = [await serve({ file }), await serve({ file })];
  const [alice, root] = [await here.as("alice").watch(), await here.as("root").watch()];

  const held = await there.as("alice").call("send_payment", { to: "x", amount: 500 });
  await eventually(() => expect(lastState(alice)).toBe("held"));
  await there.as("bob").ok(`POST api/approvals/${held.approval.id}/reject`);
  await eventually(() => expect(lastState(alice)).toBe("denied"));

  const { runId } = await there.as("alice").ok("POST api/runs", { name: "delivery" });
  await eventually(() => expect(alice.events.at(-1).run).toMatchObject({ runId, status: "waiting" }));
  await there.as("alice").ok(`POST api/runs/${runId}/events`, { name: "arrived" });
  await eventually(() => expect(alice.events.at(-1).run).toMatchObject({ runId, status: "completed" }));

  await checkPin(there.store, { tool: "far", source: "s", digest: "d", definition: {}, at: 1 });
  await eventually(() => expect(root.events.map(({ type }) => type)).toEqual(["ready", "definitions"]));
  expect(alice.events.map(({ type }) => type)).not.toContain("definitions");
});

test("an open stream follows its reader's rights as they change", async () => {
  const people = new Map(Object.entries(principals).map(([id, profile]) => [id, { id, ...profile }]));
  const { as } = await serve({ runtime: { principal: (id) => people.get(id) } });
  const olga = await as("olga").watch();
  people.get("olga").roles = [];
  await as("alice").call("get_balance", {});
  const own = await as("olga").call("get_balance", {});
  await eventually(() => expect(olga.events.at(-1).call?.id).toBe(own.callId));
  expect(olga.events.filter(({ call }) => call?.principal === "alice")).toEqual([]);
});

test("streams are limited, and a closed one gives its place back", async () => {
  const { as } = await serve({ limits: { streams: 1 } });
  const first = await as("alice").raw("GET api/events");
  expect((await as("alice").send("GET api/events")).status).toBe(429);
  await first.body.cancel();
  await eventually(async () => expect((await as("alice").raw("GET api/events")).status).toBe(200));
});
