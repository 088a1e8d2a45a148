import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { expect, it, onTestFinished } from "vitest";
import { defineAgent } from "../../index.ts";
import { anthropicMessages } from "../../providers/anthropic/index.ts";
import { openaiChat, openaiResponses } from "../../providers/openai/index.ts";
import { approveNext, createWorld, embeddedSite } from "../suite/world.fixture.ts";

const given = '{"id":"p"}';
const client = (Client, baseURL) => new Client({ baseURL, apiKey: "dummy", maxRetries: 0 });
const chat = (message, finish_reason) => ({
  id: "r",
  choices: [{ index: 0, message: { role: "assistant", ...message }, finish_reason }],
});
const response = (...output) => ({ id: "r", object: "response", status: "completed", output });
const message = (stop_reason, ...content) => ({ id: "r", type: "message", role: "assistant", content, stop_reason });

const providers = {
  "Chat Completions": {
    model: (url) => openaiChat.model(client(OpenAI, url), { model: "m" }),
    history: ({ messages }) => messages,
    call: chat(
      {
        reasoning_content: "sealed-thought",
        tool_calls: [{ id: "t0", type: "function", function: { name: "pay", arguments: given } }],
      },
      "tool_calls",
    ),
    answer: chat({ content: "Paid." }, "stop"),
    result: { role: "tool", tool_call_id: "t0" },
  },
  Responses: {
    model: (url) => openaiResponses.model(client(OpenAI, url), { model: "m" }),
    history: ({ input }) => input,
    call: response(
      { type: "reasoning", id: "rs", summary: [], encrypted_content: "sealed-thought" },
      { type: "function_call", id: "fc", call_id: "t0", name: "pay", arguments: given, status: "completed" },
    ),
    answer: response({
      type: "message",
      id: "m",
      role: "assistant",
      content: [{ type: "output_text", text: "Paid.", annotations: [] }],
    }),
    result: { type: "function_call_output", call_id: "t0" },
  },
  "Anthropic Messages": {
    model: (url) => anthropicMessages.model(client(Anthropic, url), { model: "m", max_tokens: 100 }),
    history: ({ messages }) => messages,
    call: message(
      "tool_use",
      { type: "thinking", thinking: "", signature: "sealed-thought" },
      { type: "tool_use", id: "t0", name: "pay", input: { id: "p" } },
    ),
    answer: message("end_turn", { type: "text", text: "Paid." }),
    result: { role: "user", content: [{ type: "tool_result", tool_use_id: "t0" }] },
  },
};

async function serve(replies) {
  const bodies = [];
  const server = createServer(async (request, reply) => {
    const [status, body] = replies[bodies.push(await json(request)) - 1];
    reply.writeHead(status, { "content-type": "application/json", "retry-after": "0" }).end(JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { bodies, url: `http://127.0.0.1:${server.address().port}` };
}

it.each(Object.keys(providers))(
  "over %s, an agent resumes after a deploy with its prefix and reasoning intact",
  async (name) => {
    const { model, history, call, answer, result } = providers[name];
    const { bodies, url } = await serve([
      [200, call],
      [503, { error: { message: "Busy" } }],
      [200, answer],
    ]);
    const { start, effects } = await createWorld(embeddedSite);
    const deploy = (instructions) =>
      start({ agents: [defineAgent({ name: "helper", instructions, tools: ["pay"], model: model(url) })] });
    const first = await deploy("First words.");
    const { runId } = await first.alice.run("helper", { prompt: "Pay." });
    await first.runtime.close();
    const { alice, bob } = await deploy("Other words.");
    await approveNext(bob);

    expect(await alice.waitForRun(runId)).toMatchObject({ status: "completed", text: "Paid." });
    expect(effects).toEqual(["pay p"]);
    const [before, , after] = bodies;
    expect(after.tools).toEqual(before.tools);
    expect(history(after).slice(0, history(before).length)).toEqual(history(before));
    expect(history(after).at(-1)).toMatchObject(result);
    expect(JSON.stringify(after)).toContain("First words.");
    expect(JSON.stringify(after)).toContain("sealed-thought");
  },
);

it("stops clearly if a conversation's agent moves to another provider's format", async () => {
  const { start, agent } = await createWorld(embeddedSite);
  const { url, bodies } = await serve([]);
  const request = { conversation: "c", prompt: "Hi" };
  const first = await start({ agents: [agent(() => "Hi.")] });
  await first.alice.run("helper", request);
  await first.runtime.close();
  const { alice } = await start({ agents: [agent([], { model: providers["Anthropic Messages"].model(url) })] });
  expect(await alice.run("helper", request)).toMatchObject({ status: "stopped", reason: "code_changed" });
  expect(bodies).toEqual([]);
});
