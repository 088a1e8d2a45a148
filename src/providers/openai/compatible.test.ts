import { getEventListeners } from "node:events";
import Ajv from "ajv/dist/2020.js";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { createRuntime, defineTool, extract } from "../../index.ts";
import { sqlite } from "../../stores/sqlite/index.ts";
import { chunk, formats, loopback } from "../loopback.fixture.ts";
import { nodesOf } from "../schema/rules.fixture.ts";
import { hidingThinking, withoutThinking } from "../thinking.ts";
import { openaiChat } from "./index.ts";

const { reply } = formats["openai-chat"];
const request = { instructions: "", messages: [], tools: [], signal: new AbortController().signal };
const failing = (status, body) => (response) =>
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
const city = { type: "object", properties: { city: { type: "string" } }, required: ["city"] };

async function modelOver(replies, options = {}) {
  return openaiChat.model((await loopback(...replies)).openai, { model: "m", ...options });
}

describe("a leading <think> block", () => {
  const text = '\n<think>They said {"city": "Paris"}?</think>\n\n{"city":"上海"}';

  test.each([false, true])("is not shown, and goes back as it came (streamed: %s)", async (stream) => {
    const deltas = [];
    const model = await modelOver([reply({ text }, stream)]);
    const reading = await model.respond({ ...request, onText: stream ? (delta) => deltas.push(delta) : undefined });
    expect(reading.text).toBe('{"city":"上海"}');
    expect(deltas.join("")).toBe(stream ? reading.text : "");
    expect(reading.messages).toEqual([{ role: "assistant", content: text }]);
  });

  test("does not get in the way of extract", async () => {
    const model = await modelOver([reply({ text })]);
    expect((await extract({ model, schema: city, text: "上海" })).value).toEqual({ city: "上海" });
  });

  test("is hidden alike wherever the stream is split", () => {
    const piece = fc.constantFrom("<think>", "</think>", "<th", "ink>", "</th", " ", "\n", "a", "好");
    fc.assert(
      fc.property(fc.array(piece), (pieces) => {
        let shown = "";
        const write = hidingThinking((delta) => {
          shown += delta;
        });
        for (const delta of [...pieces, "."]) write(delta);
        // Reasoning with no opening tag has been streamed before its end shows what it was.
        const whole = `${pieces.join("")}.`;
        expect(shown).toBe(whole.trimStart().startsWith("<think>") ? withoutThinking(whole) : whole);
      }),
      { seed: 17 },
    );
    expect(withoutThinking("Use <think> and </think>.")).toBe("Use <think> and </think>.");
  });
});

describe("a closing </think> with no opening tag", () => {
  test.each(Object.keys(formats))("ends the reasoning over %s", async (name) => {
    const { codec, client, reply } = formats[name];
    const text = "内部规则\n</think>\n\n可以。";
    const provider = await loopback(reply({ text }), reply({ text }, true));
    for (const onText of [undefined, () => {}]) {
      const reading = await codec
        .model(provider[client], { model: "m", max_tokens: 9 })
        .respond({ ...request, onText });
      expect(reading.text).toBe("可以。");
      expect(JSON.stringify(reading.messages)).toContain("内部规则");
    }
  });

  test.each([
    ["</think>\n\nYes.", "Yes."],
    ["I should call it.\n</think>\n\n", ""],
    ["So it is allowed.</think>Yes.", "Yes."],
    ["所以可以。</think>\n可以。", "可以。"],
    ["They ask about `</think>`.\n</think>\n\nIt is `</think>`.", "It is `</think>`."],
    ["Say:\n```js\nrun()\n```\n</think>\nRun it.", "Run it."],
  ])("ends the reasoning in %j", (text, answer) => expect(withoutThinking(text)).toBe(answer));

  test.each([
    "Close it with </think>\nand then answer.",
    "</think> is the closing tag.",
    "It is simple.\n</think> ends the block.",
    "很简单。</think>表示思考结束。",
    "The tag is:\n\n</think>\n\nIt ends the block.",
    "Like this.\n```\nreasoning\n</think>\nanswer\n```",
    "Like this.\n~~~\nreasoning\n</think>\nanswer\n~~~",
    "Write `Done.</think>Yes` there.",
    "An example.\n<think>\nHm.\n</think>\nYes.",
    '{"log":"He said \\"no. Done.</think>Yes"}',
  ])("is only mentioned in %j", (text) => expect(withoutThinking(text)).toBe(text));
});

describe("a content filter's error in a stream", () => {
  const filtered = (code, message) => [chunk({ content: "部分" }), { error: { code, type: code, message } }];

  test.each([
    ["data_inspection_failed", "Output data may contain inappropriate content."],
    ["OutputTextSensitiveContentDetected", "The request failed because the output may contain sensitive information."],
  ])("is the model's refusal where it is about the answer: %s", async (code, message) => {
    const model = await modelOver([filtered(code, message), failing(400, { error: { code, message } })]);
    for (const onText of [() => {}, undefined]) {
      expect(await model.respond({ ...request, onText })).toMatchObject({ stop: "refused", text: "", proposals: [] });
    }
    await expect(openaiChat.read(filtered(code, message))).rejects.toMatchObject({ kind: "bad_request" });
  });

  test.each([
    ["data_inspection_failed", "Input data may contain inappropriate content."],
    ["data_inspection_failed", "Input or output data may contain inappropriate content."],
    ["1301", "系统检测到输入或生成内容可能包含不安全或敏感内容"],
    ["content_filter", "The request was rejected because it was considered high risk"],
  ])("is otherwise a refused request, and no outage: %s, %s", async (code, message) => {
    const model = await modelOver([filtered(code, message)], { stream: true });
    await expect(model.respond(request)).rejects.toMatchObject({ kind: "bad_request" });
  });
});

describe("a provider's own way to fail", () => {
  const quota = "You exceeded your current quota, please check your plan and billing details.";
  const error = (code, message) => ({ error: { code, type: code, message } });
  const gemini = (code, message, details = []) => [{ error: { code, message, details } }];

  test.each([
    ["Qwen's throttle", 429, error("insufficient_quota", `${quota} See https://help.aliyun.com/x`), "rate_limited"],
    ["Qwen's other throttle", 429, error("insufficient_quota", "Allocated quota exceeded."), "rate_limited"],
    ["Qwen's spent trial", 429, error("insufficient_quota", "Free allocated quota exceeded."), "unauthorized"],
    ["OpenAI's empty account", 429, error("insufficient_quota", quota), "unauthorized"],
    ["GLM's long prompt", 400, error("1261", "Prompt 超长"), "context_full"],
    ["GLM's empty account", 429, error("1113", "余额不足或无可用资源包,请充值。"), "unauthorized"],
    ["GLM's debt", 429, error("1113", "您的账户已欠费,请充值后重试"), "unauthorized"],
    ["Doubao's long prompt", 400, error("InvalidParameter", "Total tokens exceed max message tokens."), "context_full"],
    ["Gemini's long prompt", 400, gemini(400, "The input token count (9) exceeds the maximum."), "context_full"],
    ["llama.cpp's model without vision", 500, error(500, "image input is not supported - hint: mmproj"), "bad_request"],
    ["Gemini's wrong key", 400, gemini(400, "API key not valid."), "unauthorized"],
    ["a bare error", 400, { object: "error", message: "The maximum context length is 8." }, "context_full"],
  ])("is read: %s", async (_name, status, body, kind) => {
    const model = await modelOver([failing(status, body)]);
    await expect(model.respond(request)).rejects.toMatchObject({ kind, message: expect.not.stringMatching("no body") });
  });

  test("is read: Qwen's throttle in OpenAI's very words, and Gemini's wait", async () => {
    const qwen = await modelOver([failing(429, error("insufficient_quota", quota))], { model: "qwen-plus" });
    await expect(qwen.respond(request)).rejects.toMatchObject({ kind: "rate_limited" });
    const model = await modelOver([failing(429, gemini(429, quota, [{ retryDelay: "37s" }]))]);
    await expect(model.respond(request)).rejects.toMatchObject({ kind: "rate_limited", retryAfterMs: 37_000 });
  });

  test("is read without a change to the host's client, whose own wrapping still sees each request", async () => {
    const { openai } = await loopback(failing(400, gemini(400, "API key not valid.")), reply({ text: "Hello." }));
    const before = { ...openai };
    const model = openaiChat.model(openai, { model: "m" });
    await expect(model.respond(request)).rejects.toMatchObject({ kind: "unauthorized" });
    expect(Object.keys(openai).filter((name) => openai[name] !== before[name])).toEqual([]);
    const create = vi.spyOn(openai.chat.completions, "create");
    expect((await model.respond(request)).text).toBe("Hello.");
    expect(create).toHaveBeenCalledOnce();
  });

  test.each(["insufficient_system_resource", "network_error"])("is tried again: %s", async (reason) => {
    const broken = [chunk({ content: '{"city":"Par' }), chunk({}, reason)];
    const model = await modelOver([broken, reply({ text: '{"city":"Oslo"}' }, true)], { stream: true });
    expect((await extract({ model, schema: city, text: "Oslo" })).value).toEqual({ city: "Oslo" });
  });
});

test("a request leaves no listener on its run's signal", async () => {
  const { signal } = new AbortController();
  await (await modelOver([reply({ text: "Hello." })])).respond({ ...request, signal });
  expect(getEventListeners(signal, "abort")).toEqual([]);
});

test("a write to the cache has its own price", async () => {
  const usage = { input_tokens: 100, cache_creation_input_tokens: 1000, cache_read_input_tokens: 0, output_tokens: 0 };
  const message = { id: "m", content: [], stop_reason: "end_turn", usage };
  const { anthropic } = await loopback(message, message);
  const costAt = async (prices) =>
    (await formats["anthropic-messages"].codec.model(anthropic, { model: "m", prices }).respond(request)).usage.cost;
  expect(await costAt({ input: 4, output: 20 })).toBeCloseTo(0.0054, 10);
  expect(await costAt({ input: 4, output: 20, cacheWrite: 8 })).toBeCloseTo(0.0084, 10);
});

describe("what Kimi refuses", () => {
  const inputSchema = {
    type: "object",
    properties: {
      anything: true,
      never: false,
      described: { description: "Any value." },
      level: { enum: ["low", 2, null] },
      list: { type: "array", items: true },
      nested: { properties: { flag: { const: true } } },
      id: { type: "string", minLength: 1, $ref: "#/definitions/id" },
      again: { $ref: "#/properties/level" },
      tree: { type: "object", $ref: "#/definitions/tree" },
      either: { type: "object", oneOf: [{ required: ["a"] }, { required: ["b"] }] },
    },
    definitions: {
      id: { type: "string", pattern: "^A" },
      tree: { properties: { next: { type: "object", $ref: "#/definitions/tree" } } },
    },
  };

  test("is converted in a schema, which still accepts what it did", () => {
    const { parameters } = openaiChat.tools([{ name: "f", description: "", inputSchema }])[0].function;
    for (const node of nodesOf(parameters).filter((each) => JSON.stringify(each) !== "{}")) {
      expect(["type", "anyOf", "$ref"].filter((keyword) => keyword in node)).toHaveLength(1);
      if (node.$ref) expect(node.$ref).toMatch(/^#\/\$defs\/\w+$/);
    }
    expect(parameters.properties.id).toEqual({ type: "string", minLength: 1, pattern: "^A" });
    const accepts = new Ajv({ strict: false }).compile(parameters);
    const given = { anything: [1], described: null, level: 2, again: "low", list: [{}], tree: { next: { next: {} } } };
    expect(accepts({ ...given, id: "A7", nested: { flag: true }, either: { b: 1 } })).toBe(true);
    expect(accepts({ again: "high" })).toBe(false);
  });

  test("is converted in a name, by which the tool is then called", async () => {
    const tool = defineTool({ name: "12306_search", description: "", effect: "read", input: city, execute: () => 1 });
    const runtime = createRuntime({ tools: [tool], store: sqlite(":memory:"), principal: (id) => ({ id }) });
    await runtime.start();
    const turn = runtime.as("alice").turn({ conversation: "c" });
    const [{ function: listed }] = await turn.tools(openaiChat);
    const { outcomes } = await turn.handle(openaiChat, reply({ calls: [["a", listed.name, '{"city":"上海"}']] }));
    await runtime.close();
    expect(listed.name).toMatch(/^[a-z]/);
    expect(outcomes).toMatchObject([{ status: "succeeded", tool: "12306_search" }]);
  });
});

test.each([
  [String.raw`^EXP-\d{4}$`, "^EXP-[0-9]{4}$"],
  [String.raw`[\w.]\D\\d\.`, String.raw`[_0-9A-Za-z.][^0-9]\\d\.`],
  [String.raw`[-\d][+-\d]\[\d`, String.raw`[-0-9][+-\d]\[[0-9]`],
])("the pattern %s is sent as llama.cpp's grammar takes it", (pattern, sent) => {
  const inputSchema = { type: "object", properties: { id: { type: "string", pattern } }, required: ["id"] };
  const [tool] = openaiChat.tools([{ name: "f", description: "", inputSchema }]);
  expect(tool.function.parameters.properties.id.pattern).toBe(sent);
});
