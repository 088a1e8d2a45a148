import { expect, test } from "vitest";
import { z } from "zod";
import { defineWorkflow } from "../index.ts";
import { anthropicMessages } from "../providers/anthropic/index.ts";
import { formats } from "../providers/loopback.fixture.ts";
import { openaiChat } from "../providers/openai/index.ts";
import { readTrace } from "../quality/trace/index.ts";
import { sqlite } from "../stores/sqlite/index.ts";
import { chatResponse, Finance, gist, started } from "./harness.fixture.ts";

function refunds(overrides = {}) {
  const sent = [];
  const input = z.object({ order: z.string(), cents: z.number().optional(), coupon: z.string().optional() });
  return {
    sent,
    tool: new Finance().payTool({ name: "refund", input, execute: ({ input }) => sent.push(input), ...overrides }),
  };
}

test("the policy, the repeat check and the target all see the mended arguments, and the trace lists the mends", async () => {
  const { tool, sent } = refunds();
  const judged = [];
  const store = sqlite(":memory:");
  const { turn } = await started({ store, tools: [tool], policy: ({ input }) => judged.push(input) && "allow" });
  const one = turn();
  const first = await one.call({ name: "refund", arguments: { order: 1001, cents: "500" } });
  const second = await one.call({ name: "refund", arguments: { order: "1001", cents: 500 } });
  expect([sent, judged[0], second.replayed, second.mended]).toEqual([
    [{ order: "1001", cents: 500 }],
    sent[0],
    true,
    undefined,
  ]);
  const mended = [
    { path: "order", kind: "string" },
    { path: "cents", kind: "number" },
  ];
  const trace = await readTrace(store, first.callId);
  expect([first.mended, trace.turns[0].steps.flatMap(({ calls }) => calls)[0].mended]).toEqual([mended, mended]);
});

test("the model is told of an omission unless strict mode asked for it", async () => {
  const { tool, sent } = refunds();
  const { turn } = await started({ tools: [tool] });
  const notice = async (codec, args) =>
    JSON.parse((await turn().handle(codec, chatResponse(args.order, [["refund", args]]))).messages[1].content).notice;
  expect(await notice(openaiChat, { order: "a", cents: null, coupon: null })).not.toContain("omitted");
  expect(await notice(openaiChat, { order: "b", cents: null, coupon: "null" })).toContain('omitted: "coupon".');
  expect(await notice(openaiChat.with({ strict: false }), { order: "c", cents: null })).toContain('omitted: "cents".');
  expect(await notice(openaiChat, { order: "d", cents: "", coupon: null })).toContain("did not take effect");
  expect(sent).toEqual([{ order: "a" }, { order: "b" }, { order: "c" }]);
});

test("an edit, an amendment and a workflow's input are mended too", async () => {
  const { tool, sent } = refunds({ approval: ({ input }) => (input.order === "held" ? "self" : "never") });
  const { runtime, call, approve, wait } = await started({
    tools: [tool],
    workflows: [defineWorkflow({ name: "w", input: z.object({ cents: z.number() }), run: async ({ input }) => input })],
    policy: ({ input }) => (input.cents > 100 ? { decision: "amend", arguments: { ...input, cents: "100" } } : "allow"),
  });
  expect(gist(await call("refund", { order: "amended", cents: 900 }))).toBe("succeeded");
  const { approval } = await call("refund", { order: "held", cents: 5 });
  const { outcome } = await runtime.as("alice").edit(approval.id, { arguments: { order: "held", cents: "7" } });
  if (outcome.status === "held") await approve("alice", outcome);
  await wait(outcome);
  expect(sent).toEqual([
    { order: "amended", cents: 100 },
    { order: "held", cents: 7 },
  ]);
  expect((await runtime.as("alice").run("w", { input: { cents: "3" } })).output).toEqual({ cents: 3 });
});

test("a 64-bit id in an Anthropic stream reaches the tool, the history and the model with its digits", async () => {
  const id = "2064875200729235458";
  const input = { type: "object", properties: { id: { type: "integer", format: "int64" } } };
  const { tool } = refunds({ input, execute: ({ input }) => ({ next: BigInt(input.id) + 1n }) });
  const { turn } = await started({ tools: [tool] });
  const events = formats["anthropic-messages"].reply({ calls: [["t1", "refund", `{"id":${id}}`]] }, true);
  const { messages } = await turn().handle(anthropicMessages, events);
  expect(messages[0].content[0].input).toEqual({ id });
  expect(messages[1].content[0].content).toContain('"next":"2064875200729235459"');
});
