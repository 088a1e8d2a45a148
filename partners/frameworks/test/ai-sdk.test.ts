import assert from "node:assert/strict";
import { test } from "node:test";
import {
  convertToModelMessages,
  generateText,
  isStepCount,
  readUIMessageStream,
  streamText,
  ToolLoopAgent,
  tool,
} from "ai";
import { defineAgent } from "countersign";
import { aiSdkModel, approvalOf, governed } from "countersign/ai-sdk";
import { z } from "zod";
import { sdkModel } from "./drivers.ts";
import { call, reply, stage } from "./stage.ts";

const messages = [{ role: "user", content: "Go." }];

test("the approval reaches a chat page, and the page's messages resume the call", async (t) => {
  const set = await stage(t, [reply(call("drop", { id: "p" }))]);
  const chat = [{ id: "u1", role: "user", parts: [{ type: "text", text: "Go." }] }];
  async function post() {
    const settings = await governed(set.turn(), {
      model: sdkModel(set.provider),
      messages: await convertToModelMessages(chat),
    });
    const stream = streamText({ ...settings, stopWhen: isStepCount(5) }).toUIMessageStream();
    chat[1] = (await Array.fromAsync(readUIMessageStream({ stream, message: chat[1], terminateOnError: true }))).at(-1);
    return chat[1].parts.find((part) => part.toolName === "drop");
  }
  const part = await post();
  assert.equal(part.state, "approval-requested");
  await set.approve("alice", JSON.parse(part.approval.requestReason));
  Object.assign(part, { state: "approval-responded", approval: { ...part.approval, approved: true } });
  assert.deepEqual((await post()).output.output, { count: 1 });
  assert.deepEqual(set.effects, ["drop p"]);
});

test("a page's denial stays one, and the model reads the ledger's reason beside the page's", async (t) => {
  const set = await stage(t, [reply(call("pay", { id: "p" }))]);
  const said = (id) => ({ id, role: "user", parts: [{ type: "text", text: "Go." }] });
  const chat = [said("u1")];
  async function post() {
    const messages = await convertToModelMessages(chat);
    const settings = await governed(set.turn(), { model: sdkModel(set.provider), messages });
    const stream = streamText({ ...settings, stopWhen: isStepCount(5) }).toUIMessageStream();
    const message = chat.at(-1).role === "assistant" ? chat.pop() : undefined;
    chat.push((await Array.fromAsync(readUIMessageStream({ stream, message, terminateOnError: true }))).at(-1));
    return chat[1].parts.find((part) => part.toolName === "pay");
  }
  const part = await post();
  await set.runtime.as("bob").reject(JSON.parse(part.approval.requestReason).id, { reason: "It should be 50." });
  const approval = { ...part.approval, approved: false, reason: "Ask Bob." };
  Object.assign(part, { state: "approval-responded", approval });
  assert.equal((await post()).state, "output-denied");
  const told = set.told();
  assert.match(JSON.stringify(told), /It should be 50.*Ask Bob/);
  chat.push(said("u2"));
  await post();
  assert.deepEqual([set.told(), set.effects], [told, []]);
});

test("ToolLoopAgent takes the settings, and a host's tool keeps its own approval", async (t) => {
  const set = await stage(t, [reply(call("note", { id: "p" }), call("own"))]);
  const tools = {
    own: tool({ inputSchema: z.object({}), needsApproval: true, execute: () => set.effects.push("own") }),
  };
  const { messages: prepared, ...settings } = await governed(set.turn(), {
    model: sdkModel(set.provider),
    messages,
    tools,
  });
  const { content } = await new ToolLoopAgent(settings).generate({ messages: prepared });
  assert.deepEqual(content.filter(({ type }) => type === "tool-approval-request").map(approvalOf), [undefined]);
  assert.deepEqual(set.effects, ["note p"]);
});

test("the host's toolApproval decides for its own tools, and not for the runtime's", async (t) => {
  for (const toolApproval of [{ own: "denied", note: "denied" }, () => "denied"]) {
    const set = await stage(t, [reply(call("note", { id: "p" }), call("own"))]);
    const tools = { own: tool({ inputSchema: z.object({}), execute: () => set.effects.push("own") }) };
    await generateText(await governed(set.turn(), { model: sdkModel(set.provider), messages, tools, toolApproval }));
    assert.deepEqual(set.effects, ["note p"]);
  }
});

test("a tool that activeTools leaves out does not run", async (t) => {
  const set = await stage(t, [reply(call("note", { id: "p" }), call("drop", { id: "q" }))]);
  await generateText({
    ...(await governed(set.turn(), { model: sdkModel(set.provider), messages })),
    activeTools: ["drop"],
  });
  assert.deepEqual(set.effects, []);
});

test("mistakes in setting up are named", async (t) => {
  const set = await stage(t, []);
  const model = sdkModel(set.provider);
  await assert.rejects(governed(set.runtime, { model, messages }), /runtime\.as\(id\)\.turn/);
  await assert.rejects(governed(set.turn(), { model: "openai/gpt-5", messages }), /gateway\(id\)/);
  await assert.rejects(governed(set.turn(), { model, prompt: "Go." }), /messages/);
  await assert.rejects(governed(set.turn(), { model, messages, tools: { note: {} } }), /"note" is given to both/);
});

test("a language model drives one of the runtime's own agents", async (t) => {
  const { provider } = await stage(t, [reply(call("note", { id: "p" }), call("note", '{"id":'))]);
  const model = aiSdkModel(sdkModel(provider), { temperature: 0, prices: { input: 1, output: 1 } });
  const agents = [defineAgent({ name: "clerk", instructions: "Be brief.", tools: ["note"], model })];
  const { runtime, effects } = await stage(t, [], { agents });
  const run = await runtime.as("alice").run("clerk", { conversation: "c1", prompt: "Go." });
  assert.deepEqual([run.status, run.text, effects], ["completed", "Done.", ["note p"]]);
  const { temperature, messages: sent } = provider.requests[1];
  assert.deepEqual([temperature, sent.map(({ role }) => role)], [0, ["system", "user", "assistant", "tool", "tool"]]);
});
