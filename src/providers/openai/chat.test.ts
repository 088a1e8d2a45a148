import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { chunk, formats, loopback } from "../loopback.fixture.ts";
import { openaiChat } from "./index.ts";

const format = formats["openai-chat"];
const part = (fields, name, given) => chunk({ tool_calls: [{ ...fields, function: { name, arguments: given } }] });
const finish = chunk({}, "tool_calls");

async function read(reply) {
  return openaiChat.read(await format.ask(await loopback(reply), [], { stream: Array.isArray(reply) }));
}

describe("streamed calls", () => {
  test.each([
    [
      "both at index 0",
      [
        part({ index: 0, id: "a" }, "f", '{"n":'),
        part({ index: 0 }, undefined, "1}"),
        part({ index: 0, id: "b" }, "f", '{"n":2}'),
      ],
    ],
    ["with no index", [part({ id: "a" }, "f", '{"n":'), part({}, undefined, "1}"), part({ id: "b" }, "f", '{"n":2}')]],
    ["with no index and no id", [part({}, "f", '{"n":1}'), part({}, "f", '{"n":2}')]],
    [
      "with one id at one index",
      [part({ index: 0, id: "a" }, "f", '{"n":1}'), part({ index: 0, id: "a" }, "f", '{"n":2}')],
    ],
    [
      "interleaved, and continued with blank ids",
      [
        part({ index: 0, id: "a" }, "f", '{"n"'),
        part({ index: 1, id: "b" }, "f", '{"n"'),
        part({ index: 0, id: "" }, "", ":1}"),
        part({ index: 1, id: "" }, "", ":2}"),
      ],
    ],
    [
      "with the id and name in every chunk",
      [
        part({ index: 0, id: "a" }, "f", '{"n":'),
        part({ index: 0, id: "a" }, "f", "1}"),
        part({ index: 1, id: "b" }, "f", '{"n":2}'),
      ],
    ],
    [
      "with objects for arguments",
      [part({ index: 0, id: "a" }, "f", { n: 1 }), part({ index: 1, id: "b" }, "f", { n: 2 })],
    ],
  ])("stay apart %s", async (_, chunks) => {
    const reading = await read([...chunks, finish]);
    const calls = format.callsIn(reading);
    expect(calls).toMatchObject([1, 2].map((n) => ({ name: "f", arguments: { n } })));
    expect(calls[0].id).not.toBe(calls[1].id);
    expect(reading.proposals.map(({ id }) => id)).toEqual(calls.map(({ id }) => id));
  });

  test("come out the same wherever the stream is cut into chunks", async () => {
    const given = fc.array(fc.dictionary(fc.constantFrom("a", "b", "{"), fc.jsonValue()).map(JSON.stringify), {
      maxLength: 4,
    });
    const property = fc.asyncProperty(
      given,
      fc.integer({ min: 1, max: 9 }),
      fc.constantFrom("own", "zero", "none"),
      async (texts, size, indexing) => {
        const chunks = texts.flatMap((text, position) => {
          const index = { own: position, zero: 0 }[indexing];
          const rest = text.match(new RegExp(`.{1,${size}}`, "gs")).map((piece) => part({ index }, undefined, piece));
          return [part({ index, id: `c${position}` }, "f", ""), ...rest];
        });
        const { proposals } = await openaiChat.read([...chunks, finish]);
        expect(proposals.map((proposal) => proposal.arguments)).toEqual(texts);
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 200 });
  });

  test("are read from the client's own stream helper too", async () => {
    const { openai } = await loopback(format.reply({ calls: [["a", "f", '{"n":1}']] }, true));
    const { proposals } = await openaiChat.read(openai.chat.completions.stream({ model: "m", messages: [] }));
    expect(proposals).toEqual([{ id: "a", name: "f", arguments: '{"n":1}' }]);
  });
});

test.each(["reasoning_content", "reasoning"])("keeps all of a streamed %s", async (field) => {
  const { messages } = await read([
    chunk({ [field]: "先查" }),
    chunk({ [field]: "订单" }),
    part({ id: "a" }, "f", "{}"),
    finish,
  ]);
  expect(messages[0][field]).toBe("先查订单");
});

test("keeps Gemini's signature, and runs its calls though it finishes with stop", async () => {
  const extra_content = { google: { thought_signature: "c2ln" } };
  const reading = await read([part({ id: "a", extra_content }, "f", "{}"), chunk({}, "stop")]);
  expect(reading).toMatchObject({ stop: "complete", messages: [{ tool_calls: [{ extra_content }] }] });
});

test("leaves Kimi's ids as they came", async () => {
  const { messages } = await read(format.reply({ calls: [["functions.search:0", "search", "{}"]] }));
  expect(messages[0].tool_calls[0].id).toBe("functions.search:0");
});

test.each([
  ["length", "truncated"],
  ["insufficient_system_resource", "discarded"],
  ["model_context_window_exceeded", "truncated"],
  ["content_filter", "refused"],
  ["sensitive", "refused"],
])("reads the finish reason %s as %s", async (reason, stop) => {
  expect((await read([part({ id: "a" }, "f", "{}"), chunk({}, reason)])).stop).toBe(stop);
});

test("reads usage from the chunk after the last choice", async () => {
  const usage = { prompt_tokens: 10, completion_tokens: 2, prompt_cache_hit_tokens: 8 };
  const reading = await read([chunk({ content: "Hi" }, "stop"), { choices: [], usage }]);
  expect(reading.usage).toEqual({ inputTokens: 10, outputTokens: 2, cachedInputTokens: 8 });
});

test("names the mistake when it is given something else", async () => {
  await expect(openaiChat.read(Promise.resolve({}))).rejects.toThrow("Await the request first");
  await expect(openaiChat.read({ output: [] })).rejects.toThrow("right codec");
  await expect(openaiChat.read([{ type: "message_start" }])).rejects.toThrow("right codec");
  await expect(openaiChat.read(finish)).rejects.toThrow("not one chunk");
});

test("is strict for each tool, for all or none, or never", () => {
  const specs = [
    { name: "closed", description: "", inputSchema: { type: "object", properties: {} } },
    { name: "open", description: "", inputSchema: { type: "object", additionalProperties: true } },
  ];
  const flags = (strict, given) =>
    openaiChat
      .with({ strict })
      .tools(given)
      .map((tool) => tool.function.strict);
  expect(flags(undefined, specs)).toEqual([true, undefined]);
  expect(flags("all-or-none", specs)).toEqual([undefined, undefined]);
  expect(flags("all-or-none", specs.slice(0, 1))).toEqual([true]);
  expect(flags(false, specs)).toEqual([undefined, undefined]);
});
