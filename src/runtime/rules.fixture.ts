import { expect } from "vitest";
import { z } from "zod";
import { fakeClock } from "../quality/testing/fake-clock.ts";
import { directory, Finance, started } from "./harness.fixture.ts";
import { kernelOf } from "./internals.ts";

export const minute = 60_000;
export const hour = 60 * minute;
export const day = 24 * hour;

export function company() {
  const people = directory();
  const more = [
    { id: "fay", roles: ["finance"] },
    { id: "finn", roles: ["finance"] },
    { id: "both", roles: ["manager", "finance"] },
    { id: "dora", roles: ["director"] },
    { id: "drew", roles: ["director"] },
  ];
  for (const person of more) people.set(person.id, { ...person, tenant: "acme" });
  return people;
}

/** A runtime on a stopped clock, with a `pay` tool whose effects the finance system counts. */
export async function office({ pay = {}, finance = new Finance(), tools = [], ...options } = {}) {
  const { clock = fakeClock(Date.parse("2027-03-01T02:00:00Z")) } = options;
  const input = z.object({ to: z.string(), cents: z.any(), note: z.string().optional() });
  const stage = await started({
    people: company(),
    ...options,
    clock,
    tools: [finance.payTool({ input, ...pay }), ...tools],
  });
  let conversations = 0;
  const { runtime } = stage;
  const ops = runtime.operator("ops");
  return {
    ...stage,
    clock,
    ops,
    finance,
    effects: finance.effects,
    as: runtime.as,
    /** Each in a conversation of its own, so that none repeats another. */
    pay: (cents, { who = "alice", to = `payee-${conversations}`, signIn, turn, ...more } = {}) =>
      runtime
        .as(who, signIn)
        .turn({ conversation: `c${conversations++}-${Math.random()}`, ...turn })
        .call({ name: "pay", arguments: { to, cents, ...more } }),
    inbox: async (who) => (await runtime.as(who).approvals()).map(({ callId }) => callId),
    /** The call once background work has brought it to `state`. */
    async reaches({ callId }, state) {
      await expect.poll(async () => (await ops.inspect(callId)).state, { interval: 2, timeout: 10_000 }).toBe(state);
      return ops.inspect(callId);
    },
    events: async (chain) =>
      (await kernelOf(runtime).store.events(chain)).map(({ type, payload }) => ({ type, ...JSON.parse(payload) })),
  };
}

/** "accepted", or the code of the refusal. */
export function answer(decision) {
  return decision.accepted ? "accepted" : decision.error.code;
}
