import { expect, test } from "vitest";
import { eventsOf, eventually, serve } from "../server.fixture.ts";

const streaming = { accept: "text/event-stream" };

async function all(response) {
  const events = [];
  for await (const event of eventsOf(response)) events.push(event);
  return events;
}

test("a run that is asked for twice with one key runs once", async () => {
  const { as, bank } = await serve();
  const request = ["POST api/runs", { name: "assistant", prompt: "Pay 5" }, { "idempotency-key": "k" }];
  const run = await as("alice").ok(...request);
  expect(run).toMatchObject({ status: "completed", text: "The payment is dealt with." });
  expect((await as("alice").ok(...request)).runId).toBe(run.runId);
  expect(bank.transfers).toHaveLength(1);
  expect((await as("olga").ok("GET api/runs?status=completed")).items).toMatchObject([{ runId: run.runId }]);
  expect((await as("alice").ok(`GET api/runs/${run.runId}/trace`)).turns).toMatchObject([{ prompt: "Pay 5" }]);
});

test("a stream stops at a hold, and Last-Event-ID goes on from there", async () => {
  const { as } = await serve();
  const before = await all(await as("alice").raw("POST api/runs", { name: "assistant", prompt: "Pay 500" }, streaming));
  expect(before.map(({ event }) => event)).toEqual(["started", "call", "approval", "waiting"]);
  const { runId, id } = before.at(-1);

  const resumed = as("alice").raw(`GET api/runs/${runId}/events?follow=true`, undefined, {
    "last-event-id": before.at(-1).cursor ?? id,
  });
  await as("bob").approve(before[2].outcome);
  const after = (await all(await resumed)).map(({ event }) => event);
  expect(after.filter((event) => !["delta", "waiting"].includes(event))).toEqual(["result", "text", "finished"]);
});

test("a reader who leaves does not stop the run", async () => {
  const { as, bank } = await serve();
  const { release } = bank.pause();
  const events = eventsOf(await as("alice").raw("POST api/runs", { name: "assistant", prompt: "Pay 5" }, streaming));
  const { runId } = (await events.next()).value;
  await events.return();
  release();
  expect((await as("alice").ok(`GET api/runs/${runId}?waitMs=30000`)).status).toBe("completed");
  expect(bank.transfers).toHaveLength(1);
});

test("a workflow takes an event, or is cancelled", async () => {
  const { as } = await serve();
  expect(await as("alice").ok("GET api/agents")).toMatchObject({
    agents: [{ name: "assistant" }],
    workflows: [{ name: "delivery" }],
  });
  const start = async () => (await as("alice").ok("POST api/runs", { name: "delivery" })).runId;
  const [first, second] = [await start(), await start()];
  await as("alice").ok(`POST api/runs/${first}/events`, { name: "arrived", payload: { door: 3 } });
  expect(await as("alice").ok(`GET api/runs/${first}?waitMs=30000`)).toMatchObject({
    status: "completed",
    output: { door: 3 },
  });
  await as("olga").ok(`POST api/runs/${second}/cancel`, { reason: "Lost." });
  await eventually(async () => expect((await as("alice").ok(`GET api/runs/${second}`)).reason).toBe("cancelled"));
});

test("a run that can't start gets a status, streamed or not", async () => {
  const { as } = await serve();
  for (const headers of [{}, streaming]) {
    expect((await as("alice").send("POST api/runs", { name: "nobody", prompt: "hi" }, headers)).status).toBe(404);
    expect((await as("alice").send("POST api/runs", { name: "assistant" }, headers)).status).toBe(400);
  }
});
