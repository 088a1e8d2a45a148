import { expect, test } from "vitest";
import { formats, loopback } from "./loopback.fixture.ts";
import { notingTool, readData, startRuntime } from "./runtime.fixture.ts";

const recordings = readData("provider-wire/responses.jsonl").filter(({ format }) => format in formats);
const signaturesIn = (text) => text.match(/(?<="(signature|encrypted_content)": ?")[^"]+/g) ?? [];

function served({ encoding, body }) {
  if (encoding === "event-per-line") return JSON.parse(`[${body.trim().split(/\n+/)}]`);
  const type = encoding === "json" ? "application/json" : "text/event-stream";
  return (response) => response.writeHead(200, { "content-type": type }).end(body);
}

test("covers every recording that is not Gemini's", () => {
  expect(recordings).toHaveLength(49);
});

test.for(recordings)("$id yields exactly its calls", async (recording) => {
  const format = formats[recording.format];
  const expected = recording.expected_calls;
  const effects = [];
  const names = new Set(expected.map(({ name }) => name));
  const input = { type: "object", additionalProperties: true };
  const runtime = await startRuntime(
    [...names].map((name) => notingTool(effects, name, input, { effect: "read", approval: undefined })),
  );
  const turn = runtime.as("alice").turn({ conversation: recording.id });
  const provider = await loopback(served(recording), format.reply({ text: "Done." }));

  const handling = turn.handle(format.codec, await format.ask(provider, [], { stream: recording.encoding !== "json" }));
  if (recording.id.includes("error")) return expect(handling).rejects.toThrow(/quota/);
  const { messages, outcomes } = await handling;
  expect(outcomes.map(({ tool, status }) => [tool, status])).toEqual(expected.map(({ name }) => [name, "succeeded"]));
  const inAnyOrder = (calls) => calls.map((call) => JSON.stringify([call.name, call.arguments])).sort();
  expect(inAnyOrder(effects)).toEqual(inAnyOrder(expected));

  await format.ask(provider, messages, {});
  const next = provider.requests[1];
  expect(format.callsIn(next)).toEqual(expected);
  expect(format.resultsIn(next).map(({ id }) => id)).toEqual(expected.map(({ id }) => id));
  const [recorded, sentBack] = [signaturesIn(recording.body), signaturesIn(JSON.stringify(next))];
  expect(sentBack.length > 0).toBe(recorded.length > 0);
  expect(recorded).toEqual(expect.arrayContaining(sentBack));
});
