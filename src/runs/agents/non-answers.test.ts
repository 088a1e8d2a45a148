import { renderMessage } from "countersign/text";
import { expect, it } from "vitest";
import { formats, loopback } from "../../providers/loopback.fixture.ts";
import { calls, collect, createWorld, embeddedSite } from "../suite/world.fixture.ts";

const hermes = '<tool_call>\n{"name": "note", "arguments": {"id": "n"}}\n</tool_call>';

async function withAgent(script, fields) {
  const world = await createWorld(embeddedSite);
  return { ...world, ...(await world.start({ agents: [world.agent(script, fields)] })) };
}

it.each([
  [`I will note it.\n${hermes}`, "model_call_in_text"],
  [`\`\`\`xml\n${hermes}\n\`\`\``, "model_call_in_text"],
  ['<｜DSML｜invoke name="note"><｜DSML｜parameter name="id">n', "model_call_in_text"],
  ["<tool_call>note<arg_key>id</arg_key><arg_value>n</arg_value></tool_call>", "model_call_in_text"],
  ["<|tool_calls_section_begin|><|tool_call_begin|>functions.note:0", "model_call_in_text"],
  ['{"name": "note", "parameters": {"id": "n"}}', "model_call_in_text"],
  ["", "model_empty"],
  [" \n", "model_empty"],
  ["<think>I should note it.</think>", "model_empty"],
])("the answer %j runs nothing, is asked for again, and then stops the run", async (text, reason) => {
  const { alice, effects, requests } = await withAgent(() => text);
  const run = await alice.run("helper", { prompt: "Note it." });
  expect(run).toMatchObject({ status: "stopped", reason, text: "" });
  expect(renderMessage(run.error, "zh-CN")).toMatch(/^模型/);
  expect(effects).toEqual([]);
  expect(requests).toHaveLength(3);
});

it("a model that is asked again can recover, and its readers are told to forget the markup", async () => {
  const { alice, effects, requests } = await withAgent([hermes, calls(["note", { id: "n" }]), "", "Noted."]);
  const events = await collect(alice.stream("helper", { prompt: "Note it." }));
  expect(events.at(-1).run).toMatchObject({ status: "completed", text: "Noted." });
  expect(events.filter(({ type }) => type === "text")).toMatchObject([{ text: "Noted." }]);
  const standing = events.slice(events.findLastIndex(({ type }) => type === "retry"));
  expect(standing.flatMap(({ type, text }) => (type === "delta" ? text : [])).join("")).toBe("Noted.");
  expect(effects).toEqual(["note n"]);
  expect(JSON.stringify(requests.at(-1))).not.toContain("<tool_call>");
});

it.each([`Qwen writes calls like this:\n\`\`\`\n${hermes}\n\`\`\``, '{"name": "Ann", "arguments": []}'])(
  "the answer %j is no call",
  async (text) => {
    const { alice } = await withAgent([text]);
    expect(await alice.run("helper", { prompt: "Explain." })).toMatchObject({ status: "completed", text });
  },
);

it("a long Retry-After is said at once, though the client would retry by itself", async () => {
  const provider = await loopback((response) => response.writeHead(429, { "retry-after": "3600" }).end("{}"));
  const model = formats["openai-chat"].codec.model(provider.openai.withOptions({ maxRetries: 2 }), { model: "m" });
  const { alice } = await withAgent([], { model });
  const { error } = await alice.run("helper", { prompt: "Hi" });
  expect(error).toMatchObject({ code: "RATE_LIMITED", message: expect.stringContaining("60 minutes") });
  expect(provider.requests).toHaveLength(1);
});
