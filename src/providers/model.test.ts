import { describe, expect, test } from "vitest";
import { dummyKey, formats, frame, loopback } from "./loopback.fixture.ts";

const schema = {
  type: "object",
  properties: { city: { type: "string" }, note: { type: "string" } },
  required: ["city"],
};
const weather = { name: "weather", description: "The weather.", inputSchema: schema };
const failing = (status, message, headers) => (response) =>
  response
    .writeHead(status, { "content-type": "application/json", ...headers })
    .end(JSON.stringify({ error: { message } }));

describe.each(Object.keys(formats))("an agent's model over %s", (name) => {
  const format = formats[name];

  async function respond(reply, request = {}, options = {}) {
    const provider = await loopback(reply);
    const model = format.codec.model(provider[format.client], { model: "m", ...options });
    const messages = [format.codec.userMessage("Hi")];
    const { signal } = new AbortController();
    const reading = await model.respond({ instructions: "Be brief.", messages, tools: [], signal, ...request });
    return { reading, sent: provider.requests[0] };
  }

  test("sends the instructions, tools, choice and the user's own parameters", async () => {
    const reply = format.reply({ calls: [["a", "weather", '{"city":"杭州"}']] });
    const { reading, sent } = await respond(reply, { tools: [weather], toolChoice: { name: "weather" } }, { top_k: 3 });
    expect(sent).toMatchObject({ model: "m", top_k: 3 });
    expect(sent.system ?? sent.instructions ?? sent.messages[0].content).toBe("Be brief.");
    expect(format.toolsIn(sent.tools)).toMatchObject([{ name: "weather", strict: true }]);
    expect((sent.tool_choice.function ?? sent.tool_choice).name).toBe("weather");
    expect(reading.proposals).toMatchObject([{ id: "a", name: "weather" }]);
  });

  test("streams text, and sends no empty tool list", async () => {
    const deltas = [];
    const reply = format.reply({ text: "Sunny all day." }, true);
    const { reading, sent } = await respond(reply, { onText: (delta) => deltas.push(delta), toolChoice: "none" });
    expect(deltas).toEqual(["Sunny", " all ", "day."]);
    expect(reading.text).toBe("Sunny all day.");
    expect(Object.keys(sent).filter((key) => key.startsWith("tool"))).toEqual([]);
  });

  test("asks for a structured answer, and takes strict mode's nulls out of it", async () => {
    const text = name === "anthropic-messages" ? '{"city":"Oslo"}' : '{"city":"Oslo","note":null}';
    const { reading, sent } = await respond(format.reply({ text }), { output: { name: "answer", schema } });
    expect((sent.response_format ?? (sent.text ?? sent.output_config).format).type).toBe("json_schema");
    expect(JSON.parse(reading.text)).toEqual({ city: "Oslo" });
  });

  test.each([
    [429, "Slow down", "rate_limited"],
    [429, "insufficient_quota", "unauthorized"],
    [400, "prompt is too long", "context_full"],
    [400, "Bad tool", "bad_request"],
    [529, "Overloaded", "unavailable"],
  ])("reports %d, %s, as %s", async (status, message, kind) => {
    const reply = failing(status, message, { "retry-after": "2" });
    await expect(respond(reply)).rejects.toMatchObject({ name: "ModelError", kind, retryAfterMs: 2000 });
  });

  test("keeps the key out of an error that quotes it", async () => {
    const error = await respond(failing(401, `Incorrect key: ${dummyKey}`)).catch((thrown) => thrown);
    expect(error).toMatchObject({ kind: "unauthorized", cause: undefined });
    expect(error.message).toContain("Incorrect key: [redacted]");
  });

  test("rejects with the signal's reason when stopped in mid-stream", async () => {
    const stop = new AbortController();
    const opening = format.reply({ text: "Sunny all day." }, true).slice(0, 3).map(frame).join("");
    const reply = (response) => response.writeHead(200, { "content-type": "text/event-stream" }).write(opening);
    const request = { signal: stop.signal, onText: () => stop.abort(new Error("Stopped by the user")) };
    await expect(respond(reply, request)).rejects.toThrow("Stopped by the user");
  });

  test("refuses a wrong client or a missing name at once", async () => {
    const client = (await loopback())[format.client];
    expect(() => format.codec.model({}, { model: "m" })).toThrow("official client");
    expect(() => format.codec.model(client, {})).toThrow("model's name");
  });
});

test("works out the cost, with cached tokens at their own price", async () => {
  const { codec, reply } = formats["openai-chat"];
  const usage = { prompt_tokens: 1000, completion_tokens: 100, prompt_tokens_details: { cached_tokens: 600 } };
  const { openai } = await loopback({ ...reply({ text: "Hi" }), usage });
  const model = codec.model(openai, { model: "m", prices: { input: 10, cachedInput: 1, output: 50 } });
  const reading = await model.respond({
    instructions: "",
    messages: [],
    tools: [],
    signal: new AbortController().signal,
  });
  expect(reading.usage.cost).toBeCloseTo(0.0096, 10);
});
