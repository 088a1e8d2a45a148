import { expect, test } from "vitest";
import { DueReader } from "./due-reader.ts";

const start = 1_000_000;

/** A reader that has already listed a backlog of this size, all of which came due together long ago. */
async function behind(size) {
  const items = Array.from({ length: size }, (_, n) => ({ id: `old${100_000 + n}`, dueAt: 5 }));
  const compare = (left, right) => left.dueAt - right.dueAt || (left.id < right.id ? -1 : Number(left.id > right.id));
  const due = async ({ dueBy, after = undefined, limit }) =>
    items
      .filter((item) => item.dueAt <= dueBy && (!after || compare(item, after) > 0))
      .sort(compare)
      .slice(0, limit);
  const reader = new DueReader({ due }, undefined);
  const read = async (now) => {
    const ids = [];
    await reader.read(now, ({ id }) => ids.push(id));
    return ids;
  };
  expect(new Set(await read(start)).size).toBe(size);
  return { items, read };
}

test.each([500, 5000])("behind a backlog of %i, a pass lists what is new and a poll one page more", async (size) => {
  const { items, read } = await behind(size);
  items.push({ id: "new", dueAt: start - 10 });
  expect(await read(start + 1)).toEqual(["new"]);
  expect(await read(start + 200)).toHaveLength(201);
});

test("an item whose commit was slow is found by the next poll, and any other within one round", async () => {
  const { items, read } = await behind(1000);
  items.push({ id: "slow", dueAt: start - 900 }, { id: "stalled", dueAt: 6 });
  expect(await read(start + 200)).toContain("slow");
  const round = [];
  for (let poll = 2; poll <= 7; poll++) round.push(...(await read(start + 200 * poll)));
  expect(new Set(round).size).toBe(1002);
});

test("everything is listed after the clock steps back, and on every pass once the backlog is short", async () => {
  const { items, read } = await behind(1000);
  expect(await read(start - 5000)).toHaveLength(1000);
  items.length = 3;
  await read(start);
  expect(await read(start + 1)).toHaveLength(3);
});
