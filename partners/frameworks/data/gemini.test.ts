import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { jsonSchema, streamText } from "ai";
import { defineTool } from "countersign";
import { aiSdkModel } from "countersign/ai-sdk";
import { serve } from "../../../bench/faults/provider.ts";
import { stage } from "../test/stage.ts";

const folder = process.env.COUNTERSIGN_DATA ?? join(import.meta.dirname, "../../../../shared/data");
const linesOf = (text) => text.trim().split(/\n+/);
const recordings = linesOf(readFileSync(join(folder, "provider-wire/responses.jsonl"), "utf8"))
  .map((line) => JSON.parse(line))
  .filter(({ format }) => format === "gemini");
const signaturesIn = (text) => new Set(text.match(/(?<="thoughtSignature": ?")[^"]+/g));
const input = { type: "object", additionalProperties: true };

/** For streams of partial arguments the data set expects nothing, so the AI SDK's own reading is the reference. */
async function sdkCalls(model, names) {
  const tools = Object.fromEntries(names.map((name) => [name, { inputSchema: jsonSchema(input) }]));
  const calls = await streamText({ model, tools, prompt: "Go." }).toolCalls;
  assert.notEqual(calls.length, 0);
  return calls.map(({ toolName, input: given }) => ({ name: toolName, arguments: given }));
}

test("there are nine recordings", () => assert.equal(recordings.length, 9));

for (const { id, encoding, body, expected_calls } of recordings) {
  test(`${id} yields its calls, and its signatures go back`, async (t) => {
    const requests = [];
    const server = await serve((_path, request, response) => {
      requests.push(request);
      response.setHeader("content-type", encoding === "json" ? "application/json" : "text/event-stream");
      response.end(
        encoding === "json"
          ? body
          : linesOf(body)
              .map((line) => `data: ${line}\n\n`)
              .join(""),
      );
    });
    t.after(server.close);
    const gemini = createGoogleGenerativeAI({ baseURL: server.url, apiKey: "dummy" })("gemini-3-pro-preview");
    const names = [...new Set(body.match(/(?<="name": ?")[^"]+/g))];
    const expected = expected_calls?.map(({ id: _, ...call }) => call) ?? (await sdkCalls(gemini, names));

    const tools = () =>
      names.map((name) =>
        defineTool({ name, description: name, effect: "read", input, execute: (call) => call.input }),
      );
    const turn = (await stage(t, [], { tools })).turn();
    const model = aiSdkModel(gemini);
    const history = [model.codec.userMessage("Go.")];
    const request = {
      instructions: "",
      messages: history,
      tools: await turn.specs(),
      signal: t.signal,
      onText: encoding === "json" ? undefined : () => {},
    };
    const { messages, outcomes } = await turn.handleReading(model.codec, await model.respond(request));
    assert.deepEqual(
      outcomes.map(({ tool, output }) => ({ name: tool, arguments: output })),
      expected,
    );

    await model.respond({ ...request, messages: JSON.parse(JSON.stringify([...history, ...messages])) });
    const parts = requests.at(-1).contents.flatMap((content) => content.parts);
    assert.deepEqual(
      parts.flatMap((part) => part.functionResponse?.name ?? []),
      expected.map(({ name }) => name),
    );
    assert.deepEqual(signaturesIn(JSON.stringify(parts)), signaturesIn(body));
  });
}
