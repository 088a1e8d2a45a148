import assert from "node:assert/strict";
import { test } from "node:test";
import { BaseLanguageModel } from "@langchain/core/language_models/base";
import { MemorySaver } from "@langchain/langgraph";
import { approvalOf, governed, langchainMessages } from "countersign/langchain";
import { createAgent, FakeToolCallingModel } from "langchain";
import { chatModel } from "./drivers.ts";
import { call, reply, stage } from "./stage.ts";

// With `streaming: true`, ChatOpenAI would download a tokenizer to estimate its usage.
BaseLanguageModel.prototype.getNumTokens = async () => 1;
const { fetch } = globalThis;
globalThis.fetch = (target, init) =>
  new URL(target.url ?? target).hostname === "127.0.0.1"
    ? fetch(target, init)
    : Promise.reject(Error("Loopback only."));

const input = { messages: [{ role: "user", content: "Go." }] };

for (const method of ["invoke", "stream"]) {
  test(`a bindTools loop over ${method} answers every call, and completes no cut-off JSON`, async (t) => {
    const set = await stage(t, [reply(call("note", { id: "p" }), call("note", '{"id":"q'), call("drop", { id: "r" }))]);
    const turn = set.turn();
    const tool_choice = turn.toolChoice(langchainMessages, "required");
    const model = chatModel(set.provider).bindTools(await turn.tools(langchainMessages), { tool_choice });
    const first = await turn.handle(langchainMessages, await model[method](input.messages));
    const second = await turn.handle(langchainMessages, await model[method]([...input.messages, ...first.messages]));
    assert.equal(set.provider.requests[0].tool_choice, "required");
    assert.deepEqual(set.effects, ["note p"]);
    assert.deepEqual(
      set
        .told()
        .map(({ code }) => code)
        .sort(),
      ["INVALID_ARGUMENT", "NEEDS_CONFIRMATION", undefined],
    );
    assert.equal(second.text, "Done.");
  });
}

test("an agent with no checkpointer tells the model that the call is waiting", async (t) => {
  const set = await stage(t, [reply(call("drop", { id: "p" }))]);
  await createAgent({ model: chatModel(set.provider), middleware: [governed(set.turn())] }).invoke(input);
  assert.deepEqual([set.effects, set.told()[0].code], [[], "NEEDS_CONFIRMATION"]);
});

test("one agent serves many people, and resumes with no input", async (t) => {
  const tools = (change) => [change("leave", "self", { resource: undefined })];
  const set = await stage(t, [reply(call("leave", { id: "p" }))], { tools });
  const middleware = [governed(({ configurable }) => set.turn("m1", configurable.user))];
  const agent = createAgent({ model: chatModel(set.provider), middleware, checkpointer: new MemorySaver() });
  const as = (user) => ({ configurable: { thread_id: user, user } });
  const results = await Promise.all(["alice", "carol"].map((user) => agent.invoke(input, as(user))));
  const [ofAlice, ofCarol] = results.map((result) => approvalOf(result.__interrupt__[0]));
  assert.equal((await set.approve("alice", ofCarol)).accepted, false);
  await set.approve("alice", ofAlice);
  assert.equal((await agent.invoke(null, as("alice"))).messages.at(-1).text, "Done.");
  assert.deepEqual(approvalOf((await agent.invoke(null, as("carol"))).__interrupt__[0]), ofCarol);
  assert.deepEqual(set.effects, ["leave p"]);
});

const ways = {
  "streaming: true": [{ streaming: true }, (agent) => agent.invoke(input)],
  "streamMode messages": [{}, async (agent) => Array.fromAsync(await agent.stream(input, { streamMode: "messages" }))],
  streamEvents: [{}, (agent) => Array.fromAsync(agent.streamEvents(input, { version: "v2" }))],
};
for (const [way, [fields, run]] of Object.entries(ways)) {
  for (const [ending, effects] of [
    [{}, ["note p"]],
    [{ finishReason: null }, ["note p"]],
    [{ finishReason: "content_filter" }, []],
    [{ finishReason: "length" }, []],
    [{ finishReason: "insufficient_system_resource" }, []],
    [{ cut: true }, []],
  ]) {
    test(`under ${way}, a response that ends with ${JSON.stringify(ending)} makes ${effects.length} changes`, async (t) => {
      const first = { ...reply(call("note", { id: "p" })), ...ending };
      const set = await stage(t, (_, count) => (count === 1 ? first : { text: "Done." }));
      await run(createAgent({ model: chatModel(set.provider, fields), middleware: [governed(set.turn())] }));
      assert.deepEqual([set.effects, set.told().length], [effects, 1]);
    });
  }
}

test("a bindTools loop over stream runs nothing from a cut response, and hides reasoning", async (t) => {
  const set = await stage(t, () => ({
    ...reply(call("note", { id: "p" })),
    text: "<think>Hm.</think>Yes.",
    cut: true,
  }));
  const { text } = await set.turn().handle(langchainMessages, await chatModel(set.provider).stream(input.messages));
  assert.deepEqual([set.effects, text], [[], "Yes."]);
});

test("a model that never reports a reason has its calls run", async (t) => {
  const set = await stage(t, []);
  const model = new FakeToolCallingModel({ toolCalls: [[{ id: "a", name: "note", args: { id: "p" } }], []] });
  const agent = createAgent({ model, middleware: [governed(set.turn())] });
  await Array.fromAsync(await agent.stream(input, { streamMode: "messages" }));
  assert.deepEqual(set.effects, ["note p"]);
});
