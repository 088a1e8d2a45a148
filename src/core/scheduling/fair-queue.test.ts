import { expect, test } from "vitest";
import { FairQueue } from "./fair-queue.ts";

/** Each name is a tool, a tenant, an owner and a number. */
function queueOf(names) {
  const queue = new FairQueue<{ name: string }>();
  const items = names.map((name) => ({ name, tool: name[0], tenant: name[1], owner: name[2] }));
  for (const item of items) queue.add(item, item);
  return { queue, items };
}

test("tools take turns, then tenants, then principals, and each claimant's items keep their order", () => {
  const { queue, items } = queueOf(["xaA1", "xaA2", "xaB1", "xaC1", "xbD1", "xbD2", "yaA1"]);
  const order = items.map(() => queue.take(() => true)?.name);
  expect(order).toEqual(["xaA1", "yaA1", "xbD1", "xaB1", "xbD2", "xaC1", "xaA2"]);
  expect(queue.take(() => true)).toBeUndefined();
});

test("a tenant that is shut out is asked about once, and a deleted item is never given", () => {
  const { queue, items } = queueOf(["xaA1", "xaB1", "xaC1", "xbD1", "xbE1"]);
  queue.delete(items[3], items[3]);
  const asked = [];
  expect(queue.take(({ tenant }) => asked.push(tenant) > 0 && tenant !== "a")?.name).toBe("xbE1");
  expect(asked.filter((tenant) => tenant === "a")).toHaveLength(1);
});
