import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { accepted, answeredError } from "countersign";
import { updates } from "countersign/ai-sdk";
import { z } from "zod";
import { drivers } from "./drivers.ts";
import { call, reply, stage } from "./stage.ts";

const yes = () => true;
const amounts = (shown) => shown.map(({ preview }) => preview.arguments.amount);
const refund = (amount) => call("refund", { id: "p", amount });
const refunding = (change, effects, fields = {}) =>
  change("refund", "self", {
    input: z.object({ id: z.string(), amount: z.number() }),
    execute: ({ input }) => ({ count: effects.push(`refund ${input.amount}`) }),
    ...fields,
  });
const tools = (change, effects) => [refunding(change, effects)];

for (const [name, driver] of Object.entries(drivers)) {
  for (const streams of [false, true]) {
    async function begin(t, script, options = { tools }) {
      const set = await stage(t, script, options);
      const run = driver(set.provider, streams);
      return { ...set, run, shown: await run(set.turn()) };
    }

    describe(`${name}, ${streams ? "streamed" : "whole"}`, () => {
      test("shows each refund on one order in its turn, and then gives the model their plain results", async (t) => {
        const set = await begin(t, [reply(refund(1), refund(2), refund(3)), reply(call("note", { id: "q" }))]);
        let { shown } = set;
        for (const amount of [1, 2, 3]) {
          assert.deepEqual([amounts(shown), set.provider.requests.length], [[amount], 1]);
          await set.approve("alice", shown[0]);
          shown = await set.run(set.turn(), yes);
        }
        assert.deepEqual([shown, set.effects], [[], ["refund 1", "refund 2", "refund 3", "note q"]]);
        assert.deepEqual(
          set.told().map(({ output, replayed }) => [output.count, replayed]),
          [1, 2, 3, 4].map((count) => [count, undefined]),
        );
        const proposed = set.provider.requests.at(-1).messages.flatMap(({ tool_calls }) => tool_calls?.length ?? []);
        assert.deepEqual(proposed, [3, 1]);
        assert.deepEqual(await updates(set.turn("m2")), []);
      });

      test("gives the result of a call that only waited for its neighbour's approval", async (t) => {
        const set = await begin(t, [reply(refund(1), call("note", { id: "p" }))]);
        await set.approve("alice", set.shown[0]);
        assert.deepEqual(await set.run(set.turn(), yes), []);
        assert.deepEqual(
          set.told().map(({ output }) => output),
          [{ count: 1 }, { count: 2 }],
        );
      });

      test("tells the model that a queued call fell with the one before it", async (t) => {
        const set = await begin(t, [reply(refund(1), refund(2))]);
        await set.runtime.as("alice").reject(set.shown[0].id);
        assert.deepEqual(await set.run(set.turn(), yes), []);
        assert.deepEqual([set.effects, set.told().map(({ code }) => code)], [[], ["REJECTED", "CANCELLED"]]);
      });

      test("gives plain results for two calls that are approved one at a time", async (t) => {
        const set = await begin(t, [reply(call("drop", { id: "p" }), call("drop", { id: "q" }))]);
        const alice = set.runtime.as("alice");
        await set.approve("alice", set.shown[0]);
        // The AI SDK takes its answers all at once. The others can be resumed with one left open.
        if (name !== "aiSdk") await set.run(set.turn(), ({ id }) => id === set.shown[0].id || undefined);
        await set.approve("alice", (await alice.approvals())[0]);
        await set.run(set.turn(), yes);
        assert.deepEqual(
          set.told().map(({ status, notice }) => [status, notice.slice(0, 7)]),
          Array(2).fill(["succeeded", "It ran."]),
        );
      });

      test("pauses for a change that was queued behind an earlier turn's hold", async (t) => {
        const set = await stage(t, [reply(refund(2))], { tools });
        await set.turn("m0").call(refund(1));
        assert.deepEqual(amounts(await driver(set.provider, streams)(set.turn())), [2]);
      });

      test("pauses again for a call that is held again, with its new digest", async (t) => {
        const over = { role: "manager" };
        const budgets = [
          { name: "b", amounts: { refund: ({ input }) => input.amount }, limit: 10, window: { ms: 1e6 }, over },
        ];
        const set = await begin(t, [reply(refund(6))], { tools, budgets });
        const alice = set.runtime.as("alice");
        const other = await alice.turn({ conversation: "c2" }).call(call("refund", { id: "q", amount: 7 }));
        await set.approve("alice", other.approval);
        await alice.wait(other.callId);

        await set.approve("alice", set.shown[0]);
        const [again] = await set.run(set.turn(), yes);
        assert.notEqual(again.digest, set.shown[0].digest);
        assert.equal(set.provider.requests.length, 1);
        await set.approve("bob", again);
        assert.deepEqual(await set.run(set.turn(), yes), []);
        assert.deepEqual(
          [set.effects, set.told().map(({ status }) => status)],
          [["refund 7", "refund 6"], ["succeeded"]],
        );
      });

      test("does not wait for an accepted call, and reports its completion later", { timeout: 25_000 }, async (t) => {
        const execute = () => accepted({ reference: "job-1" });
        const set = await begin(t, [reply(refund(1))], { tools: (...given) => [refunding(...given, { execute })] });
        await set.approve("alice", set.shown[0]);
        await set.run(set.turn(), yes);
        assert.equal(set.told()[0].status, "pending");
        await set.runtime.complete("refund", "job-1", { output: "paid" });
        assert.match((await updates(set.turn("m2")))[0].content, /"output":"paid"/);
      });

      test("gives the model the target's words when it answers with an error", async (t) => {
        const execute = () => answeredError("Half of it went through.");
        const set = await begin(t, [reply(refund(1))], { tools: (...given) => [refunding(...given, { execute })] });
        await set.approve("alice", set.shown[0]);
        await set.run(set.turn(), yes);
        assert.deepEqual([set.told()[0].status, set.told()[0].answer], ["unknown", "Half of it went through."]);
      });
    });
  }
}
