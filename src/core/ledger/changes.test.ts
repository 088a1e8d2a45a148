import { setImmediate } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { fakeClock } from "../../quality/testing/fake-clock.ts";
import { memoryStore } from "../../stores/memory.fixture.ts";
import { StoreError } from "../model/errors.ts";
import { Changes } from "./changes.ts";

function watching(clock = fakeClock()) {
  const [store, closing, looks] = [memoryStore(), new AbortController(), []];
  const changes = new Changes(store, clock, closing.signal);
  onTestFinished(() => closing.abort());
  /** Waits for the note's second version. */
  function wait(id, declare = (_watch) => {}) {
    const look = async (watch) => {
      looks.push(id);
      watch.add(id);
      const note = await store.record("note", id);
      watch.saw("note", id, note);
      declare(watch);
      return note;
    };
    return changes.until(look, (note) => note?.version === 2);
  }
  /** As another process would: nobody here is told. */
  const write = (id, version) => store.commit([{ type: "record", record: { kind: "note", id, version, body: {} } }]);
  return { store, clock, changes, closing, looks, wait, write, polls: vi.spyOn(store, "versions") };
}

test("waiters share a poll, which rouses only those whose item was made, changed or deleted", async () => {
  const { store, clock, looks, wait, write, polls } = watching();
  for (const id of ["n1", "n2"]) await write(id, 1);
  for (let n = 0; n < 100; n++) void wait(`n${n}`);
  await clock.advance(1000);
  expect(looks.splice(0)).toHaveLength(100);
  polls.mockClear();
  await clock.advance(1000);
  expect([polls.mock.calls.length, looks]).toEqual([5, []]);

  await write("n0", 1);
  await write("n1", 2);
  await store.commit([{ type: "delete", kind: "note", id: "n2", version: 1 }]);
  await clock.advance(200);
  expect(looks).toEqual(["n0", "n1", "n2"]);
});

test("a new waiter's first poll is quick, even on an item that others have long waited for", async () => {
  const { clock, wait, write } = watching();
  await write("n", 1);
  void wait("n");
  await clock.advance(5050);
  const found = vi.fn();
  void wait("n").then(found);
  await clock.advance(0);
  await write("n", 2);
  await clock.advance(10);
  expect(found).toHaveBeenCalled();
});

test("a crowd is roused a few at a time, and does not keep another waiter back", async () => {
  const { changes, looks, wait, write } = watching();
  await write("crowded", 1);
  const crowd = Array.from({ length: 100 }, () => wait("crowded"));
  void wait("quiet");
  await setImmediate();
  looks.length = 0;
  await write("crowded", 2);
  changes.notify("crowded");
  changes.notify("quiet");
  await Promise.all(crowd);
  expect(looks.indexOf("quiet")).toBe(8);
});

test("while the poll fails, each waiter looks for itself", async () => {
  const { clock, looks, wait, polls } = watching();
  polls.mockRejectedValueOnce(new StoreError("The store is down."));
  void wait("n");
  await clock.advance(1000);
  expect(looks).toEqual(["n", "n"]);
});

test("a poll that hangs does not stop the next", async () => {
  const { clock, looks, wait, write, polls } = watching();
  polls.mockReturnValueOnce(new Promise(() => {}));
  void wait("n");
  await clock.advance(10);
  await write("n", 1);
  await clock.advance(10);
  expect(looks).toEqual(["n", "n"]);
});

test.each(["passes", "is stepped over"])("a waiter looks again when its time %s", async (how) => {
  const timers = fakeClock(0);
  let stepMs = 0;
  const { looks, wait } = watching({ ...timers, now: () => timers.now() + stepMs });
  void wait("n", (watch) => watch.lookAt(looks.length === 1 ? 5000 : undefined));
  await timers.advance(1000);
  expect(looks).toHaveLength(1);
  if (how === "is stepped over") stepMs = 4000;
  await timers.advance(stepMs ? 200 : 4000);
  expect(looks).toHaveLength(2);
});

test("a waiter that names nothing, or a time that has passed, looks at every poll", async () => {
  const { clock, changes, looks, wait } = watching();
  void changes.until(
    async () => looks.push("unnamed"),
    () => false,
  );
  void wait("overdue", (watch) => watch.lookAt(0));
  await clock.advance(1000);
  looks.length = 0;
  await clock.advance(400);
  expect(looks).toEqual(["unnamed", "overdue", "unnamed", "overdue"]);
});

test("closing ends every wait, and the polling", async () => {
  const { clock, closing, wait, polls } = watching();
  const waits = [wait("a"), wait("b")];
  await clock.advance(1000);
  closing.abort();
  await Promise.all(waits);
  polls.mockClear();
  await clock.advance(1000);
  expect(polls).not.toHaveBeenCalled();
});
