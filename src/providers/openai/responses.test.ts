import { expect, test } from "vitest";
import { formats, loopback, responsesEvents } from "../loopback.fixture.ts";
import { openaiResponses } from "./index.ts";

const format = formats["openai-responses"];
const reasoning = { type: "reasoning", id: "rs_1", summary: [], encrypted_content: "c2VjcmV0" };
const search = { type: "web_search_call", id: "ws_1", status: "completed" };
const call = { type: "function_call", id: "fc_1", call_id: "a", name: "f", arguments: '{"n":1}' };
const saying = (part) => ({ type: "message", id: "msg_1", role: "assistant", phase: "commentary", content: [part] });
const response = (output, fields) => ({ id: "resp_1", status: "completed", output, ...fields });

async function read(reply) {
  return openaiResponses.read(await format.ask(await loopback(reply), [], { stream: Array.isArray(reply) }));
}

test("gives every item back in order, whole or streamed, and proposes only the client's calls", async () => {
  const output = [reasoning, search, saying({ type: "output_text", text: "Hm.", annotations: [] }), call];
  for (const reply of [response(output), responsesEvents(response(output))]) {
    const { messages, proposals } = await read(reply);
    expect(messages).toEqual(output);
    expect(proposals).toEqual([{ id: "a", name: "f", arguments: '{"n":1}' }]);
  }
});

test("says when the provider ran a tool of its own", async () => {
  expect((await read(response([search, call]))).usedProviderTools).toBe(true);
  expect((await read(response([reasoning, { type: "tool_search_call" }, call]))).usedProviderTools).toBe(false);
});

test("takes encrypted reasoning from the item's own last event", async () => {
  const events = responsesEvents(response([reasoning, call]));
  events.at(-1).response = response([{ ...reasoning, encrypted_content: "stale" }, call]);
  expect((await read(events)).messages[0]).toEqual(reasoning);
});

test("leaves out reasoning that led to nothing", async () => {
  expect(await read(response([reasoning], { status: "incomplete" }))).toMatchObject({
    messages: [],
    stop: "truncated",
  });
});

test("reads a refusal and a filtered response as refused", async () => {
  const filtered = { status: "incomplete", incomplete_details: { reason: "content_filter" } };
  expect((await read(response([call], filtered))).stop).toBe("refused");
  expect(await read(response([saying({ type: "refusal", refusal: "No." }), call]))).toMatchObject({
    stop: "refused",
    text: "No.",
  });
});

test("throws for a response that failed, or has not finished", async () => {
  const failed = response([call], { status: "failed", error: { code: "server_error", message: "Boom" } });
  await expect(read(failed)).rejects.toMatchObject({ name: "ModelError", kind: "unavailable" });
  await expect(read(responsesEvents(failed))).rejects.toThrow("Boom");
  await expect(read(response([], { status: "queued" }))).rejects.toThrow("still queued");
});

test("adds a discovered tool in the history, so that the list stays as it was", () => {
  const spec = { name: "late", description: "", inputSchema: { type: "object" }, discovered: true };
  const result = { id: "a", name: "search_tools", text: "{}", isError: false, reveals: [spec] };
  expect(openaiResponses.tools([spec])).toEqual([]);
  expect(openaiResponses.results([result])[1]).toMatchObject({ type: "additional_tools", tools: [{ name: "late" }] });
  const inList = openaiResponses.with({ discovered: "in-list" });
  expect(inList.tools([spec])).toMatchObject([{ name: "late" }]);
  expect(inList.results([result])).toHaveLength(1);
});
