import { expect, test } from "vitest";
import { systemClock } from "../model/clock.ts";
import { Background } from "./background.ts";
import { DueQueue } from "./due-queue.ts";
import { Shares } from "./shares.ts";

/** A queue with one place for each state. `stored` has the state of each item that is still due. */
async function queueOver(stored, work = (_id) => {}) {
  const [errors, done] = [[], []];
  const background = new Background({ ...systemClock, after: () => () => {} }, (error) => errors.push(error));
  await background.start();
  const places = { ready: new Shares(1), held: new Shares(1) };
  const queue = new DueQueue(background, (error) => errors.push(error), {
    assign: ({ id, state }) => ({ name: id, places: places[state] }),
    load: async (id) => stored[id] && { id, state: stored[id] },
    async work({ id }) {
      work(id);
      done.push(id);
      delete stored[id];
    },
  });
  const sweep = async (ids = [], state = "ready") => {
    await queue.sweep(async (offer) => ids.forEach((id) => void offer({ id, dueAt: 0, state })));
    await background.drained();
  };
  return { background, places, errors, done, sweep };
}

test("one pass works off a backlog, once each, without what another process has done", async () => {
  const { done, sweep } = await queueOver({ a: "ready", c: "ready" });
  await sweep(["a", "b", "c", "a"]);
  expect(done).toEqual(["a", "c"]);
});

test("a failure stops the backlog until the next pass, which tries the item again", async () => {
  let isDown = true;
  const { errors, done, sweep } = await queueOver({ a: "ready", b: "ready" }, () => {
    if (isDown) throw new Error("down");
  });
  await sweep(["a", "b"]);
  expect(errors).toHaveLength(1);
  isDown = false;
  await sweep();
  expect(done).toEqual(["b", "a"]);
});

test("a reserved item is kept for a later pass", async () => {
  const { background, done, sweep } = await queueOver({ a: "ready" });
  background.reserve("a");
  await sweep(["a"]);
  expect(done).toEqual([]);
  background.unreserve("a");
  await sweep();
  expect(done).toEqual(["a"]);
});

test("an item whose state changed while it waited needs a place for its new state", async () => {
  const { places, done, sweep } = await queueOver({ a: "ready" });
  const giveBack = places.ready.take({});
  await sweep(["a"], "held");
  expect(done).toEqual([]);
  giveBack();
  await sweep();
  expect(done).toEqual(["a"]);
});
