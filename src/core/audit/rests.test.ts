import { expect, test } from "vitest";
import { memoryStore } from "../../stores/memory.fixture.ts";
import { sampleCall } from "../../stores/samples.fixture.ts";
import { pagesOfCalls } from "./paging.ts";
import { rests } from "./rests.ts";
import { deleteRecords } from "./retention.ts";

test("retention rests four times as long as it works, until a pass may be falling behind", async () => {
  let now = 0;
  const asked = [];
  const after = (delayMs, callback) => {
    asked.push(delayMs);
    now += delayMs;
    return clearImmediate.bind(null, setImmediate(callback));
  };
  const rest = rests(undefined, { now: () => now, after });
  for (const workMs of [10, 25, 60_000, 30 * 60_000, 10]) {
    now += workMs;
    await rest();
  }
  expect(asked).toEqual([40, 100, 500]);
});

test("a rest follows each full page, and no other", async () => {
  const [store, steps] = [memoryStore(), []];
  const rest = async () => void steps.push("rest");
  for (let n = 0; n < 450; n++) {
    const record = { kind: "note", id: `n${n}`, version: 1, closedAt: 1, body: {} };
    await store.commit([
      { type: "call", call: sampleCall() },
      { type: "record", record },
    ]);
  }
  for await (const page of pagesOfCalls(store, {}, { rest })) steps.push(page.length);
  steps.push(await deleteRecords(store, { closedBefore: 2 }, { rest }));
  expect(steps).toEqual([200, "rest", 200, "rest", 50, "rest", "rest", 450]);
});
