import { setMaxListeners } from "node:events";
import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { WatchedResources } from "./watched-resources.ts";

function watching() {
  const [watched, requests] = [new WatchedResources(24), []];
  const subscribe = async (uri) => {
    requests.push(`+${uri}`);
    if (uri === "refused") throw new Error("No such resource.");
    return () => setImmediate().then(() => requests.push(`-${uri}`));
  };
  /** "acme:3" is the third principal of the tenant "acme". */
  const add = (id, uri, until) =>
    watched.add(uri, { id, tenant: id.split(":")[0] }, subscribe, until).then(
      () => "watched",
      (error) => error.code ?? error.message,
    );
  return { add, requests, renew: () => watched.renew(subscribe) };
}

test.each([
  ["a principal", () => "acme:1", "acme:2"],
  ["a tenant", (n) => `acme:${n}`, "other:1"],
])("%s cannot take every place, and gets its own back", async (_who, greedy, other) => {
  const [{ add }, leaving] = [watching(), new AbortController()];
  setMaxListeners(0, leaving.signal);
  const flood = await Promise.all(Array.from({ length: 30 }, (_, n) => add(greedy(n), `doc${n}`, leaving.signal)));
  expect(flood.at(-1)).toBe("RATE_LIMITED");
  expect(await add(other, "theirs")).toBe("watched");
  expect(await add(greedy(0), "theirs")).toBe("watched");
  leaving.abort();
  expect(await add(greedy(0), "another")).toBe("watched");
});

test("a resource is subscribed to once, until its last watcher leaves", async () => {
  const [{ add, requests, renew }, first, last] = [watching(), new AbortController(), new AbortController()];
  await Promise.all([add("a:1", "doc", first.signal), add("b:1", "doc", last.signal)]);
  first.abort();
  await renew();
  expect(requests).toEqual(["+doc", "+doc"]);
  last.abort();
  await add("a:1", "doc");
  expect(requests.slice(2)).toEqual(["-doc", "+doc"]);
});

test("a resource that the server refuses holds no place", async () => {
  const { add } = watching();
  for (let tries = 0; tries < 30; tries++) expect(await add("a:1", "refused")).toBe("No such resource.");
});
