import { expect, test } from "vitest";
import { z } from "zod";
import { defineTool, refuse } from "../index.ts";
import { answer, office } from "./rules.fixture.ts";

/** A booking whose reply is lost, and whose undo needs two fields of that reply. */
async function lostBooking(more = {}) {
  const cancelled = [];
  const change = { effect: "write", authorize: () => true, approval: "never" };
  const tools = [
    defineTool({
      ...change,
      name: "book",
      description: "Book a room.",
      input: z.object({}),
      execute: () => Promise.reject(new Error("socket hang up")),
      undo: ({ output }) => ({ name: "unbook", arguments: { path: `/${output.reference}`, version: output.version } }),
      ...more,
    }),
    defineTool({
      ...change,
      name: "unbook",
      description: "Cancel a booking.",
      input: z.object({ path: z.string(), version: z.number() }),
      execute: ({ input }) => (input.path === "/B7" ? cancelled.push(input) : refuse("CONFLICT", "No such booking.")),
    }),
  ];
  const { as, ops } = await office({ tools });
  const { callId } = await as("alice").turn({ conversation: "c" }).call({ name: "book", arguments: {} });
  return {
    cancelled,
    resolve: (action, output) => ops.resolve(callId, { action, output }),
    call: () => ops.inspect(callId),
  };
}

test.each([
  [undefined, ["reference", "version"]],
  [{ reference: "B7" }, ["version"]],
  [{ version: 1 }, ["reference"]],
  [{ reference: "B7", version: "first" }, []],
])("the result %j, which the undo can't work from, is refused and settles nothing", async (output, missing) => {
  const { resolve, call } = await lostBooking();
  const { error } = await resolve("compensate", output);
  expect(error.message).toContain(`${missing.length > 0 ? "must give" : "given for"} reference, version`);
  expect((error.issues ?? []).map(({ path }) => path)).toEqual(missing);
  expect((await call()).state).toBe("unknown");
});

test("a mistyped result is put right when the undo is tried again", async () => {
  const { resolve, call, cancelled } = await lostBooking();
  await resolve("compensate", { reference: "B1", version: 1, password: "hunter2" });
  await expect.poll(async () => (await call()).attention).toBe("compensation_failed");
  expect(answer(await resolve("compensate", { reference: "B7", version: 1, password: "hunter3" }))).toBe("accepted");
  await expect.poll(async () => (await call()).compensation.state).toBe("succeeded");
  expect(cancelled).toEqual([{ path: "/B7", version: 1 }]);
});

test("a result that its schema would withhold is refused, not dropped", async () => {
  const { resolve, call } = await lostBooking({ output: z.object({ reference: z.string(), version: z.number() }) });
  expect(answer(await resolve("applied", { reference: "B7" }))).toBe("INVALID_ARGUMENT");
  expect(answer(await resolve("applied", { reference: "B7", version: 1 }))).toBe("accepted");
  expect((await call()).output).toEqual({ reference: "B7", version: 1 });
});
