import assert from "node:assert/strict";
import { describe, test } from "node:test";
import * as agents from "@openai/agents";
import * as ai from "ai";
import { accepted, answeredError, refuse } from "countersign";
import * as forAiSdk from "countersign/ai-sdk";
import * as forLangchain from "countersign/langchain";
import * as forAgents from "countersign/openai-agents";
import * as langchain from "langchain";
import { z } from "zod";
import { z as z3 } from "zod/v3";
import { stage } from "./stage.ts";

const write = { effect: "write", authorize: () => true, approval: "never" };
const shipment = z.object({ id: z.string().min(2) });
const about = { name: "ship", description: "Ships." };

/** `work` gets the input, the id by which the framework knows the call, and the framework's context. */
const wrappers = {
  aiSdk: (work, rules, inputSchema = shipment) =>
    forAiSdk.wrapTool(
      ai.tool({ inputSchema, execute: (input, { toolCallId, context }) => work(input, toolCallId, context) }),
      { ...about, ...rules },
    ),
  openaiAgents: (work, rules, options) =>
    forAgents.wrapTool(
      agents.tool({
        ...about,
        parameters: shipment,
        execute: (input, { context }, { toolCall }) => work(input, toolCall.callId, context),
        ...options,
      }),
      rules,
    ),
  langchain: (work, rules, schema = shipment) =>
    forLangchain.wrapTool(
      langchain.tool((input, { toolCallId, context }) => work(input, toolCallId, context), { ...about, schema }),
      rules,
    ),
};

async function propose(t, tool, ...allArguments) {
  const { turn, runtime } = await stage(t, [], { tools: () => [tool] });
  const outcomes = [];
  for (const given of allArguments) outcomes.push(await turn().call({ name: "ship", arguments: given }));
  return { outcomes, runtime, states: outcomes.map(({ status, error }) => error?.code ?? status) };
}

for (const [name, wrap] of Object.entries(wrappers)) {
  describe(name, () => {
    test("runs once, with the idempotency key and a context, and its result is allow-listed", async (t) => {
      const seen = [];
      const work = (...given) => ({ label: seen.push(given), cost: 3 });
      const tool = wrap(work, {
        ...write,
        output: z.object({ label: z.number() }),
        context: ({ principal }) => ({ user: principal.id }),
      });
      const { outcomes, states, runtime } = await propose(
        t,
        tool,
        { id: "p1" },
        { id: "p1" },
        { id: "p" },
        { id: "p2", rush: true },
      );
      assert.deepEqual(states, ["succeeded", "succeeded", "INVALID_ARGUMENT", "INVALID_ARGUMENT"]);
      assert.deepEqual(outcomes[1].output, { label: 1 });
      const { idempotencyKey } = await runtime.as("alice").inspect(outcomes[0].callId);
      assert.deepEqual(seen, [[{ id: "p1" }, idempotencyKey, { user: "alice" }]]);
    });

    test("leaves a change unknown when the tool throws", async (t) => {
      const { states } = await propose(
        t,
        wrap(() => Promise.reject(new Error("Boom")), write),
        { id: "p1" },
      );
      assert.deepEqual(states, ["unknown"]);
    });

    test("lets the tool say that nothing happened", async (t) => {
      const work = () => Promise.reject(refuse("CONFLICT", "Shipped already."));
      const tool = wrap(work, write, name === "openaiAgents" ? { errorFunction: null } : undefined);
      assert.deepEqual((await propose(t, tool, { id: "p1" })).states, ["CONFLICT"]);
    });

    test("lets the tool answer with an error, or take the work on", async (t) => {
      const work = ({ id }) => (id === "p1" ? answeredError("No label.") : accepted({ reference: "job-1" }));
      const { outcomes, runtime } = await propose(t, wrap(work, write), { id: "p1" }, { id: "p2" });
      assert.deepEqual([outcomes[0].answer, outcomes[0].final, outcomes[1].status], ["No label.", true, "pending"]);
      await runtime.complete("ship", "job-1", { output: "shipped" });
      assert.equal((await runtime.as("alice").wait(outcomes[1].callId)).output, "shipped");
    });

    test("holds a second change to one record only when the first has run", async (t) => {
      const seen = [];
      const tool = wrap(({ id }) => seen.push(id), { ...write, approval: "self", resource: () => "order" });
      const { outcomes, runtime } = await propose(t, tool, { id: "p1" }, { id: "p2" });
      assert.deepEqual(outcomes[1].waitsFor, { tool: "ship", callId: outcomes[0].callId });
      const held = new Promise((resolve) => runtime.on("held", resolve));
      await runtime.as("alice").approve(outcomes[0].approval.id, outcomes[0].approval);
      assert.deepEqual([(await held).approval.preview.arguments, seen], [{ id: "p2" }, ["p1"]]);
    });

    test("insists on the rules of a write", () => {
      assert.throws(() => wrap(() => {}, { effect: "write" }), /"ship": "authorize" is required/);
    });
  });
}

test("a LangChain tool's error message is an answered error", async (t) => {
  const work = () => new langchain.ToolMessage({ tool_call_id: "k", status: "error", content: "No label." });
  const [outcome] = (await propose(t, wrappers.langchain(work, write), { id: "p1" })).outcomes;
  assert.deepEqual([outcome.status, outcome.answer], ["unknown", "No label."]);
});

test("a bare JSON Schema, which the AI SDK does not enforce, is enforced", async (t) => {
  const schema = ai.jsonSchema({ type: "object", properties: { id: { type: "string" } }, required: ["id"] });
  const { states } = await propose(
    t,
    wrappers.aiSdk(() => "ok", write, schema),
    {},
    { id: "p" },
  );
  assert.deepEqual(states, ["INVALID_ARGUMENT", "succeeded"]);
});

test("a Zod 3 schema's refinements and transforms apply, once", async (t) => {
  const schema = z3.object({
    id: z3
      .string()
      .refine((id) => id !== "no")
      .transform((id) => `${id}!`),
  });
  for (const tool of [
    wrappers.aiSdk(({ id }) => id, write, ai.zodSchema(schema)),
    wrappers.langchain(({ id }) => id, write, schema),
  ]) {
    const { outcomes, states } = await propose(t, tool, { id: "no" }, { id: "p" });
    assert.deepEqual([states[0], outcomes[1].output], ["INVALID_ARGUMENT", "p!"]);
  }
});

test("an AI SDK tool that yields progress gives its last value", async (t) => {
  async function* work() {
    yield* ["packing", "shipped"];
  }
  assert.equal((await propose(t, wrappers.aiSdk(work, write), { id: "p1" })).outcomes[0].output, "shipped");
});

test("a tool's own safeguards are kept, or it is refused", async (t) => {
  const asking = wrappers.openaiAgents(
    () => "ok",
    { effect: "read" },
    { needsApproval: async (_, { id }) => id === "p2" },
  );
  assert.deepEqual((await propose(t, asking, { id: "p1" }, { id: "p2" })).states, ["succeeded", "held"]);
  const slow = wrappers.openaiAgents(() => new Promise(() => {}), write, { timeoutMs: 20 });
  assert.deepEqual((await propose(t, slow, { id: "p1" })).states, ["unknown"]);
  assert.throws(
    () => wrappers.openaiAgents(() => "ok", write, { inputGuardrails: [{ name: "g", run() {} }] }),
    /guardrails/,
  );
  const flagged = ai.tool({ inputSchema: shipment, needsApproval: true, execute() {} });
  assert.throws(() => forAiSdk.wrapTool(flagged, { name: "ship", effect: "read" }), /needsApproval/);
});
