import { expect, onTestFinished, test } from "vitest";
import { sqlite } from "../../stores/sqlite/index.ts";
import { DataKey } from "./data-key.ts";

async function deployment() {
  const store = sqlite(":memory:");
  await store.open();
  onTestFinished(() => store.close());
  return async (...secrets: string[]) => {
    const key = new DataKey();
    await key.open(store, secrets);
    return key;
  };
}

test("a rotation loses no sealed value or signature, and the retired secret opens nothing", async () => {
  const start = await deployment();
  const first = await start("old");
  const sealed = first.seal("令牌", "alice");
  await start("old", "new");
  await start("new", "old");
  // A node, or a command, that has not been given the new secret yet.
  await start("old");
  const last = await start("new");
  expect(last.unseal(sealed, "alice")).toBe("令牌");
  expect(last.verifies(first.sign("grant", 1), "grant", 1)).toBe(true);
  await expect(start("old")).rejects.toThrow("The secret is not one");
});

test("a start with the wrong secret is refused, and destroys nothing", async () => {
  const start = await deployment();
  const sealed = (await start("right")).seal("token", "alice");
  await expect(start("mistyped")).rejects.toThrow("The secret is not one");
  expect((await start("right")).unseal(sealed, "alice")).toBe("token");
});

test("nodes that start together share one key, and a value opens only in its own context", async () => {
  const start = await deployment();
  const [one, other] = await Promise.all([start("s"), start("s")]);
  expect(other.unseal(one.seal("token", "alice"), "alice")).toBe("token");
  expect(other.unseal(one.seal("token", "alice"), "bob")).toBeUndefined();
  expect(other.unseal("", "alice")).toBeUndefined();
});
