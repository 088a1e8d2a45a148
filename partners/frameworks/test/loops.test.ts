import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { updates } from "countersign/ai-sdk";
import { resultsIn } from "../../../bench/faults/provider.ts";
import { drivers } from "./drivers.ts";
import { call, reply, stage } from "./stage.ts";

const yes = () => true;
const no = () => false;
const codes = (results) => results.map(({ code, status }) => code ?? status);

for (const [name, driver] of Object.entries(drivers)) {
  for (const streams of [false, true]) {
    // LangGraph's resume carries no answer, so its pause outlasts one that the ledger has not decided.
    const isGraph = name.startsWith("lang");

    async function begin(t, script, options) {
      const set = await stage(t, script, options);
      const run = driver(set.provider, streams);
      return { ...set, run, shown: await run(set.turn()) };
    }

    describe(`${name}, ${streams ? "streamed" : "whole"}`, () => {
      test("runs changes to one record in the order proposed", async (t) => {
        const tools = (change, effects) => [
          change("slow", "never", { execute: () => sleep(50).then(() => effects.push("slow")) }),
        ];
        const { effects, told } = await begin(t, [reply(call("slow", { id: "p" }), call("note", { id: "p" }))], {
          tools,
        });
        assert.deepEqual(effects, ["slow", "note p"]);
        assert.deepEqual(
          told().map(({ output }) => output),
          [1, { count: 2 }],
        );
      });

      test("pauses with the preview, and a finished sibling does not run again on resume", async (t) => {
        const set = await begin(t, [reply(call("note", { id: "p" }), call("pay", { id: "q" }))]);
        assert.deepEqual(
          set.shown.map(({ preview }) => [preview.tool, preview.arguments]),
          [["pay", { id: "q" }]],
        );
        assert.deepEqual([set.effects, set.provider.requests.length], [["note p"], 1]);
        await set.approve("bob", set.shown[0]);
        assert.deepEqual(await set.run(set.turn(), yes), []);
        assert.deepEqual(set.effects, ["note p", "pay q"]);
        assert.deepEqual(
          set.told().map(({ output }) => output),
          [{ count: 1 }, { count: 2 }],
        );
        assert.deepEqual(await updates(set.turn("m2")), []);
      });

      test("takes the framework's own yes for no approval", async (t) => {
        const set = await begin(t, [reply(call("drop", { id: "p" }))]);
        const again = await set.run(set.turn(), yes);
        if (isGraph) assert.deepEqual(again, set.shown);
        else assert.deepEqual(codes(set.told()), ["NEEDS_CONFIRMATION"]);
        assert.deepEqual(set.effects, []);

        await set.approve("alice", set.shown[0]);
        await set.runtime.as("alice").wait((await set.runtime.as("alice").inspect(set.shown[0].id)).id);
        assert.match((await updates(set.turn("m2")))[0].content, /"count":1/);
      });

      test("brings each decision to its own call", async (t) => {
        const set = await begin(t, [reply(call("drop", { id: "p" }), call("drop", { id: "q" }))]);
        const [p, q] = (await set.runtime.as("alice").approvals()).sort((a, b) =>
          a.preview.arguments.id.localeCompare(b.preview.arguments.id),
        );
        await set.runtime.as("alice").reject(q.id, { reason: "Keep q." });
        await set.approve("alice", p);
        await set.run(set.turn(), yes);
        assert.deepEqual(set.effects, ["drop p"]);
        assert.deepEqual(codes(set.told()).sort(), ["REJECTED", "succeeded"]);
      });

      test("tells the model what an approver changed", async (t) => {
        const set = await begin(t, [reply(call("drop", { id: "p" }))]);
        const { outcome } = await set.runtime.as("alice").edit(set.shown[0].id, { arguments: { id: "q" } });
        if (outcome.status === "held") await set.approve("alice", outcome.approval);
        await set.run(set.turn(), yes);
        assert.deepEqual(set.effects, ["drop q"]);
        assert.deepEqual([set.told()[0].status, set.told()[0].edited.arguments], ["succeeded", { id: "q" }]);
      });

      test("pauses for an edit's replacement, each time that there is a new one", async (t) => {
        const set = await begin(t, [reply(call("pay", { id: "p" }))]);
        let { shown } = set;
        for (const id of ["q", "r"]) {
          await set.runtime.as("alice").edit(shown[0].id, { arguments: { id } });
          shown = await set.run(set.turn(), yes);
          assert.deepEqual(
            [shown.map(({ preview }) => preview.arguments), set.provider.requests.length],
            [[{ id }], 1],
          );
        }
        await set.approve("bob", shown[0]);
        assert.deepEqual(await set.run(set.turn(), yes), []);
        assert.deepEqual([set.effects, codes(set.told())], [["pay r"], ["succeeded"]]);
      });

      test("gives the model a rejection's reason, in every later request too", async (t) => {
        const set = await begin(t, [reply(call("pay", { id: "p" })), reply(call("note", { id: "q" }))]);
        await set.runtime.as("bob").reject(set.shown[0].id, { reason: "It should be 50." });
        await set.run(set.turn(), no);
        const [first, later] = set.provider.requests.slice(1).map((request) => resultsIn(request)[0]);
        assert.match(first, /REJECTED.*It should be 50/);
        assert.deepEqual([later, set.effects], [first, ["note q"]]);
      });

      test("sends the provider its own ids when it uses one again", async (t) => {
        const id = "functions.drop:0";
        const set = await begin(
          t,
          ["p", "q", "r"].map((record) => reply(call("drop", { id: record }, id))),
        );
        for (let { shown } = set; shown.length > 0; shown = await set.run(set.turn(), yes)) {
          await set.approve("alice", shown[0]);
        }
        const { messages } = set.provider.requests.at(-1);
        assert.deepEqual(
          messages.flatMap((message) => message.tool_call_id ?? message.tool_calls?.[0].id ?? []),
          Array(6).fill(id),
        );
        assert.deepEqual(set.effects, ["drop p", "drop q", "drop r"]);
      });

      if (!isGraph) {
        test("pauses only once for a replacement that stays held", async (t) => {
          const set = await begin(t, [reply(call("pay", { id: "p" }))]);
          await set.runtime.as("alice").edit(set.shown[0].id, { arguments: { id: "q" } });
          assert.equal((await set.run(set.turn(), yes)).length, 1);
          assert.deepEqual(await set.run(set.turn(), yes), []);
          assert.deepEqual([set.effects, codes(set.told())], [[], ["NEEDS_CONFIRMATION"]]);
        });

        test("closes a replacement when the framework is told no", async (t) => {
          const set = await begin(t, [reply(call("pay", { id: "p" }))]);
          await set.runtime.as("alice").edit(set.shown[0].id, { arguments: { id: "q" } });
          await set.run(set.turn(), yes);
          assert.deepEqual(await set.run(set.turn(), no), []);
          assert.deepEqual([set.effects, await set.runtime.as("bob").approvals()], [[], []]);
        });

        test("closes the approval when the framework is told no", async (t) => {
          const set = await begin(t, [reply(call("pay", { id: "p" }))]);
          await set.run(set.turn(), no);
          assert.equal((await set.approve("bob", set.shown[0])).accepted, false);
          assert.deepEqual([set.effects, set.told().length], [[], 1]);
        });

        test("tells the model the truth when a no comes after the call has run", async (t) => {
          const set = await begin(t, [reply(call("pay", { id: "p" })), reply(call("note", { id: "q" }))]);
          await set.approve("bob", set.shown[0]);
          await set.runtime.as("alice").wait((await set.runtime.as("alice").inspect(set.shown[0].id)).id);
          await set.run(set.turn(), no);
          assert.deepEqual(
            [set.effects, codes(set.told())],
            [
              ["pay p", "note q"],
              ["succeeded", "succeeded"],
            ],
          );
        });

        test("gives nothing to someone who resumes another's state", async (t) => {
          const set = await begin(t, [reply(call("drop", { id: "p" }))]);
          await set.run(set.turn("m1", "carol"), yes);
          assert.deepEqual([set.effects, await set.runtime.as("carol").calls()], [[], []]);
          assert.match(JSON.stringify(set.told()), /no record/);
        });
      }

      test("asks nobody about arguments that are wrong, cut off or unsafe", async (t) => {
        const broken = [{ id: true }, '{"id":"p', "[1]", '{"id":"p","__proto__":{"a":1}}'];
        const { effects, shown, told } = await begin(t, [reply(...broken.map((given) => call("drop", given)))]);
        assert.deepEqual([effects, shown], [[], []]);
        assert.deepEqual(
          codes(told()),
          broken.map(() => "INVALID_ARGUMENT"),
        );
      });

      test("runs nothing from a truncated response, and still answers its calls", async (t) => {
        // A graph's own model node loses the finish reason when it streams, so there the cut must show in the arguments.
        const last = call("note", name === "langgraph" && streams ? '{"id":"q' : { id: "q" });
        const { effects, told } = await begin(t, [
          { ...reply(call("note", { id: "p" }), last), finishReason: "length" },
        ]);
        assert.deepEqual([effects, told().map(({ status }) => status)], [[], ["failed", "failed"]]);
      });

      test("runs each distinct call when a response doubles an id", async (t) => {
        const { effects, told } = await begin(t, [
          reply(call("note", { id: "p" }, "k"), call("note", { id: "q" }, "k")),
        ]);
        assert.deepEqual(
          [effects.toSorted(), codes(told())],
          [
            ["note p", "note q"],
            ["succeeded", "succeeded"],
          ],
        );
      });

      test("pauses again for a second call that reuses the id of the first", async (t) => {
        const set = await begin(
          t,
          ["p", "q"].map((id) => reply(call("drop", { id }, "t0"))),
        );
        await set.approve("alice", set.shown[0]);
        const [second] = await set.run(set.turn(), yes);
        assert.deepEqual([second.preview.arguments, set.effects], [{ id: "q" }, ["drop p"]]);
        await set.approve("alice", second);
        await set.run(set.turn(), yes);
        assert.deepEqual(
          set.told().map(({ output }) => output),
          [{ count: 1 }, { count: 2 }],
        );
      });

      test("lists a tool once it is discovered, and never one that is not exposed", async (t) => {
        const tools = (change) => [change("refund_fare", "never"), change("wipe", "never", { roles: ["admin"] })];
        const script = [
          reply(call("search_tools", { query: "refund a fare" })),
          reply(call("refund_fare", { id: "p" }), call("wipe", { id: "q" })),
        ];
        const set = await begin(t, script, { tools, discovery: { threshold: 2 } });
        assert.doesNotMatch(JSON.stringify(set.provider.requests[0].tools), /refund_fare/);
        assert.deepEqual([set.listed().includes("refund_fare"), set.listed().includes("wipe")], [true, false]);
        assert.deepEqual(set.effects, ["refund_fare p"]);
      });

      test("lets the model page a cut result that it got after a pause", async (t) => {
        const tools = (change) => [change("export", "self", { execute: () => "row\n".repeat(30_000) })];
        const page = ({ messages }) => {
          const { callId, nextOffset } = JSON.parse(messages.at(-1).content).truncated;
          return reply(call("read_result", { callId, offset: nextOffset }));
        };
        const set = await begin(t, [reply(call("export", { id: "p" })), page], { tools });
        await set.approve("alice", set.shown[0]);
        await set.run(set.turn(), yes);
        assert.deepEqual([set.listed().includes("read_result"), codes(set.told())], [true, ["succeeded", "succeeded"]]);
      });

      if (name !== "langgraph") {
        test("leaves the host's own tools to the framework, and distrusts what they return", async (t) => {
          const tools = (change) => [change("send", "if-influenced", { sinks: ["id"] })];
          const script = [
            reply(call("clock")),
            reply(call("clock"), call("note", { id: "p" }), call("send", { id: "x@example.com" })),
          ];
          const { effects, shown, told } = await begin(t, script, { tools });
          assert.deepEqual(told(), [{ text: "noon" }]);
          assert.deepEqual([effects, shown.length], [["note p"], 1]);
        });
      }
    });
  }
}
