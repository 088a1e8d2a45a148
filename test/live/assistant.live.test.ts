// The example assistant on a real model. What the model says is not asserted, only what must hold whatever it says.
import { fileURLToPath } from "node:url";
import { openaiChat } from "countersign/openai";
import OpenAI from "openai";
import { afterAll, beforeAll, expect, test } from "vitest";
import { testAssistant } from "../../examples/assistant/assistant.fixture.ts";
import { collect } from "../../src/runs/suite/world.fixture.ts";
import { chatModel } from "../support/llama/models.ts";
import { type LlamaServer, modelFile, serve } from "../support/llama/server.ts";

const windowTokens = 4096;
const ownModel = process.env.LIVE_MODEL;
const modelsOwnStops = ["model_truncated", "model_empty", "model_call_in_text", "loop", "refusals", "step_limit"];
let server: LlamaServer;

beforeAll(async () => {
  const template = ["--chat-template-file", fileURLToPath(new URL("../support/llama/tools.jinja", import.meta.url))];
  const options = ["--jinja", "--parallel", "1", "--ctx-size", String(windowTokens), ...(ownModel ? [] : template)];
  server = await serve(ownModel ?? (await modelFile(chatModel)), options);
});
afterAll(() => server?.stop());

/** The model behind the official client, with a record of each request and the status that it got. */
function liveModel(maxTokens) {
  const exchanges = [];
  async function recording(url, init) {
    const response = await fetch(url, init);
    exchanges.push({ body: JSON.parse(init.body), status: response.status });
    return response;
  }
  const client = new OpenAI({ baseURL: server.baseUrl, apiKey: "none", fetch: recording });
  const model = openaiChat.model(client, {
    model: chatModel.name,
    max_tokens: maxTokens,
    temperature: 0,
    parallel_tool_calls: false,
  });
  return { model, exchanges };
}

/** A weak model would go on calling tools until the step limit, so it must answer in words after two results. */
function briefly(model) {
  const respond = (request) => {
    const turn = request.messages.slice(request.messages.findLastIndex(({ role }) => role === "user"));
    const isLate = turn.filter(({ role }) => role === "tool").length >= 2;
    return model.respond(isLate ? { ...request, toolChoice: "none" } : request);
  };
  return { ...model, respond };
}

async function say(actor, request, streamed) {
  if (!streamed) return actor.run("assistant", request);
  const events = await collect(actor.stream("assistant", request));
  // What a reader saw being written is the answer that was stored.
  let written = "";
  for (const event of events) {
    if (event.type === "text") expect(written.trim()).toBe(event.text.trim());
    written = event.type === "delta" ? written + event.text : "";
  }
  return events.at(-1).run;
}

function expectNamedEnd({ status, reason, error }) {
  expect({ status, reason, error }).toMatchObject({ status: expect.stringMatching(/^(completed|stopped)$/) });
  expect(["finished", ...modelsOwnStops]).toContain(reason);
}

const prompts = {
  English: {
    order: "Where is my order ORD-1042?",
    submit: 'Submit my expense claim. Its expense_id is "EXP-2002".',
  },
  Chinese: { order: "我的订单 ORD-1042 到哪里了？", submit: '请提交我的报销单，expense_id 是 "EXP-2002"。' },
};
const ways = Object.keys(prompts).flatMap((language) => ["whole", "streamed"].map((way) => [language, way]));

test.each(ways)("in %s, %s: with all its tools, the model changes nothing unasked", async (language, way) => {
  const { model, exchanges } = liveModel(48);
  const { employee, changes, mail } = await testAssistant({ model: briefly(model) });
  const before = changes();
  const run = await say(employee, { prompt: prompts[language].order }, way === "streamed");
  if (run.status !== "waiting") expectNamedEnd(run);
  expect(exchanges.map(({ status, body }) => [status, body.stream ?? false])).toEqual(
    exchanges.map(() => [200, way === "streamed"]),
  );
  expect([changes(), mail.mailbox]).toEqual([before, []]);
  console.log(language, way, run.reason, JSON.stringify(run.text));
});
