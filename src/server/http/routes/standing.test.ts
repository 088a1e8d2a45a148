import { expect, test } from "vitest";
import { registerKeys } from "../../auth/stored-keys.ts";
import { createApiKey } from "../../index.ts";
import { principals, serve } from "../server.fixture.ts";

async function pausing(options) {
  const server = await serve(options);
  async function pause(request) {
    const { status, body } = await server.as("olga").send("POST api/pauses", request);
    return status === 200 ? "paused" : body.error.message;
  }
  return { ...server, pause };
}

test("a pause of a person or key that does not exist is refused, with what was probably meant", async () => {
  const auth = { principals: { ...principals, alice: { name: { en: "Lily", "zh-CN": "张小丽" }, tenant: "acme" } } };
  const { pause, as } = await pausing({ auth });
  for (const principal of ["张小丽", "Alice", "lily"]) expect(await pause({ principal })).toContain('mean "alice"?');
  expect(await pause({ client: "alice's agnet" })).toContain(`mean "alice's agent"?`);
  expect(await pause({ client: "zzz" })).toMatch(/^No API key.*"zzz"[^?]*$/);
  expect((await as("olga").ok("GET api/pauses")).items).toEqual([]);
  expect([await pause({ principal: "alice" }), await pause({ client: "dave's agent" })]).toEqual(["paused", "paused"]);
});

test("another tenant's person or key is refused as if it did not exist, and never suggested", async () => {
  const { pause, as } = await pausing();
  await as("mallory").call("get_balance", {});
  for (const field of ["principal", "client"]) {
    const absent = await pause({ [field]: "zzz" });
    expect(absent).toContain("zzz");
    for (const name of ["mallory", "malory"]) expect(await pause({ [field]: name })).toBe(absent.replace("zzz", name));
  }
});

test("a client that is known only by its calls, or only to another node, can be paused", async () => {
  const { pause, runtime } = await pausing();
  await runtime
    .as("alice", { client: "desktop" })
    .turn({ conversation: "c" })
    .call({ name: "get_balance", arguments: {} });
  await registerKeys(runtime, [createApiKey({ name: "elsewhere", principal: "dave" }).entry]);
  expect([await pause({ client: "desktop" }), await pause({ client: "elsewhere" })]).toEqual(["paused", "paused"]);
});
