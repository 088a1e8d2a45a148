import { expect, test } from "vitest";
import { anthropicEvents, formats, loopback } from "../loopback.fixture.ts";
import { anthropicMessages } from "./index.ts";

const format = formats["anthropic-messages"];
const use = [
  { type: "tool_use", id: "a", name: "f", input: {} },
  [{ type: "input_json_delta", partial_json: '{"n":1}' }],
];
const thinking = (...words) => [
  { type: "thinking", thinking: "", signature: "" },
  [
    ...words.map((word) => ({ type: "thinking_delta", thinking: word })),
    { type: "signature_delta", signature: "c2ln" },
  ],
];
const spec = (name, properties = {}) => ({ name, description: "", inputSchema: { type: "object", properties } });

async function read(events) {
  return anthropicMessages.read(await format.ask(await loopback(events), [], { stream: true }));
}

test("gives thinking back unchanged and in order, from the raw stream or the client's helper", async () => {
  const redacted = { type: "redacted_thinking", data: "eA==" };
  const events = anthropicEvents([thinking("Let me ", "see."), [redacted, []], thinking(), use], "tool_use");
  const { anthropic } = await loopback(events);
  const helper = anthropic.messages.stream({ model: "m", max_tokens: 9, messages: [] });
  for (const { messages, usage } of [await anthropicMessages.read(helper), await read(events)]) {
    expect(messages[0].content).toEqual([
      { type: "thinking", thinking: "Let me see.", signature: "c2ln" },
      redacted,
      { type: "thinking", thinking: "", signature: "c2ln" },
      { type: "tool_use", id: "a", name: "f", input: { n: 1 } },
    ]);
    expect(usage).toMatchObject({ inputTokens: 7, outputTokens: 3 });
  }
});

test.each([
  ["pause_turn", "paused"],
  ["max_tokens", "truncated"],
  ["model_context_window_exceeded", "truncated"],
  ["a_reason_added_later", "truncated"],
  ["refusal", "refused"],
  ["schema_enforcement_failed", "discarded"],
])("reads the stop reason %s as %s", async (reason, stop) => {
  expect((await read(anthropicEvents([use], reason))).stop).toBe(stop);
});

test("says when the provider ran a tool of its own", async () => {
  const after = async (type) => (await read(anthropicEvents([[{ type }, []], use], "tool_use"))).usedProviderTools;
  expect([await after("web_fetch_tool_result"), await after("tool_search_tool_result")]).toEqual([true, false]);
});

test("leaves out what Anthropic would not take back", async () => {
  const unanswered = [{ type: "server_tool_use", id: "s", name: "web_search", input: {} }, []];
  const events = anthropicEvents([[{ type: "text", text: "" }, []], unanswered, thinking("Hm")], "max_tokens");
  expect((await read(events)).messages).toEqual([]);
});

test("puts all results in one message, and flags the errors", () => {
  const results = [false, true].map((isError, id) => ({ id: `c${id}`, name: "f", text: "{}", isError }));
  expect(anthropicMessages.results(results)).toEqual([
    {
      role: "user",
      content: [
        { type: "tool_result", tool_use_id: "c0", content: "{}" },
        { type: "tool_result", tool_use_id: "c1", content: "{}", is_error: true },
      ],
    },
  ]);
});

test("keeps within the request's limits on strict tools and optional parameters", () => {
  const strictOnes = (specs) =>
    anthropicMessages
      .tools(specs)
      .filter(({ strict }) => strict)
      .map(({ name }) => name);
  expect(strictOnes(Array.from({ length: 30 }, (_, n) => spec(`t${n}`)))).toHaveLength(20);
  const optional = (count) =>
    Object.fromEntries(Array.from({ length: count }, (_, n) => [`p${n}`, { type: "string" }]));
  expect(strictOnes([spec("a", optional(20)), spec("b", optional(5)), spec("c", optional(4))])).toEqual(["a", "c"]);
});

test("defers a discovered tool, and refers to it in the result", () => {
  const late = { ...spec("late"), discovered: true };
  expect(anthropicMessages.tools([late])).toMatchObject([{ defer_loading: true }]);
  const [{ content }] = anthropicMessages.results([
    { id: "a", name: "search_tools", text: "found", isError: false, reveals: [late] },
  ]);
  expect(content).toMatchObject([
    { type: "tool_result", content: [{ type: "tool_reference", tool_name: "late" }] },
    { type: "document", source: { data: "found" } },
  ]);
});
