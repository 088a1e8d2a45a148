import { once } from "node:events";
import { createServer } from "node:http";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { onTestFinished } from "vitest";
import { anthropicMessages } from "./anthropic/index.ts";
import { openaiChat, openaiResponses } from "./openai/index.ts";

export const dummyKey = "dummy-key-for-loopback";

/**
 * A provider on this machine, with both official clients pointed at it. It gives the replies in order: an array as a
 * stream of events, a function the raw response to write, and anything else as JSON.
 */
export async function loopback(...replies) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push(JSON.parse(Buffer.concat(await request.toArray()).toString()));
    const reply = replies.shift();
    if (typeof reply === "function") return reply(response);
    response.setHeader("content-type", Array.isArray(reply) ? "text/event-stream" : "application/json");
    response.end(Array.isArray(reply) ? reply.map(frame).join("") : JSON.stringify(reply));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  const options = { baseURL: `http://127.0.0.1:${server.address().port}`, apiKey: dummyKey, maxRetries: 0 };
  return { requests, replies, openai: new OpenAI(options), anthropic: new Anthropic(options) };
}

export function frame(event) {
  return `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`;
}

const pieces = (text) => text.match(/.{1,5}/gsu) ?? [];
let responses = 0;

export function chunk(delta, finish_reason = null, id = "chatcmpl-1") {
  return { id, object: "chat.completion.chunk", model: "m", choices: [{ index: 0, delta, finish_reason }] };
}

function chatReply({ calls = [], text = null, cut = false }, stream) {
  const id = `chatcmpl-${++responses}`;
  const finish_reason = cut ? "length" : calls.length > 0 ? "tool_calls" : "stop";
  const tool_calls = calls.map(([id, name, given]) => ({ id, type: "function", function: { name, arguments: given } }));
  if (!stream) {
    const message = { role: "assistant", content: text, ...(calls.length > 0 && { tool_calls }) };
    return { id, model: "m", choices: [{ index: 0, message, finish_reason }] };
  }
  const deltas = tool_calls.flatMap((call, index) => [
    { index, ...call, function: { name: call.function.name, arguments: "" } },
    ...pieces(call.function.arguments).map((piece) => ({ index, function: { arguments: piece } })),
  ]);
  return [
    chunk({ role: "assistant" }, null, id),
    ...pieces(text ?? "").map((content) => chunk({ content }, null, id)),
    ...deltas.map((delta) => chunk({ tool_calls: [delta] }, null, id)),
    chunk({}, finish_reason, id),
  ];
}

export function responsesEvents(response) {
  return [
    { type: "response.created", response: { ...response, status: "in_progress", output: [] } },
    ...response.output.flatMap((item, output_index) => [
      { type: "response.output_item.added", output_index, item: { ...item, ...(item.name && { arguments: "" }) } },
      ...pieces(item.arguments ?? item.content?.[0].text ?? "").map((delta) => ({
        type: item.name ? "response.function_call_arguments.delta" : "response.output_text.delta",
        output_index,
        content_index: 0,
        delta,
      })),
      { type: "response.output_item.done", output_index, item },
    ]),
    { type: `response.${response.status}`, response },
  ];
}

function responsesReply({ calls = [], text, cut = false }, stream) {
  const content = [{ type: "output_text", text, annotations: [] }];
  const response = {
    id: `resp_${++responses}`,
    model: "m",
    status: cut ? "incomplete" : "completed",
    incomplete_details: cut ? { reason: "max_output_tokens" } : null,
    output: [
      ...(text ? [{ type: "message", id: "msg_1", role: "assistant", status: "completed", content }] : []),
      ...calls.map(([call_id, name, given], n) => ({
        type: "function_call",
        id: `fc_${n}`,
        call_id,
        name,
        arguments: given,
      })),
    ],
  };
  return stream ? responsesEvents(response) : response;
}

/** `blocks` are pairs: a block as it starts, and its deltas. */
export function anthropicEvents(blocks, stop_reason) {
  const message = { id: `msg_${++responses}`, role: "assistant", model: "m", content: [], usage: { input_tokens: 7 } };
  return [
    { type: "message_start", message },
    ...blocks.flatMap(([content_block, deltas], index) => [
      { type: "content_block_start", index, content_block },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ]),
    { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: 3 } },
    { type: "message_stop" },
  ];
}

function anthropicReply({ calls = [], text, cut = false }, stream) {
  const stop_reason = cut ? "max_tokens" : calls.length > 0 ? "tool_use" : "end_turn";
  if (stream) {
    const uses = calls.map(([id, name, given]) => [
      { type: "tool_use", id, name, input: {} },
      pieces(given).map((partial_json) => ({ type: "input_json_delta", partial_json })),
    ]);
    const words = pieces(text ?? "").map((piece) => ({ type: "text_delta", text: piece }));
    return anthropicEvents([...(text ? [[{ type: "text", text: "" }, words]] : []), ...uses], stop_reason);
  }
  // Written as text, so that a number keeps its digits. A whole message cannot hold broken JSON, except as a string.
  const uses = calls.map(([id, name, given]) => {
    const input = given.endsWith("}") ? given : JSON.stringify(given);
    return `{"type":"tool_use","id":"${id}","name":"${name}","input":${input}}`;
  });
  const content = [...(text ? [JSON.stringify({ type: "text", text })] : []), ...uses];
  const body = `{"id":"msg_${++responses}","role":"assistant","content":[${content}],"stop_reason":"${stop_reason}"}`;
  return (response) => response.writeHead(200, { "content-type": "application/json" }).end(body);
}

const blocksOf = (messages, type) => messages.flatMap(({ content }) => content).filter((block) => block.type === type);

/** For each format: how to write a reply, how to ask, and how to read calls and results back out of a request. */
export const formats = {
  "openai-chat": {
    codec: openaiChat,
    client: "openai",
    reply: chatReply,
    ask: ({ openai }, messages, rest) => openai.chat.completions.create({ model: "m", messages, ...rest }),
    toolsIn: (tools) => tools.map(({ function: { parameters, ...tool } }) => ({ ...tool, schema: parameters })),
    callsIn: ({ messages }) =>
      messages
        .flatMap(({ tool_calls = [] }) => tool_calls)
        .map(({ id, function: call }) => ({ id, name: call.name, arguments: JSON.parse(call.arguments) })),
    resultsIn: ({ messages }) =>
      messages
        .filter(({ role }) => role === "tool")
        .map((result) => ({ id: result.tool_call_id, text: result.content })),
  },
  "openai-responses": {
    codec: openaiResponses,
    client: "openai",
    reply: responsesReply,
    ask: ({ openai }, input, rest) => openai.responses.create({ model: "m", input, ...rest }),
    toolsIn: (tools) => tools.map(({ parameters, ...tool }) => ({ ...tool, schema: parameters })),
    callsIn: ({ input }) =>
      input
        .filter(({ type }) => type === "function_call")
        .map((call) => ({ id: call.call_id, name: call.name, arguments: JSON.parse(call.arguments) })),
    resultsIn: ({ input }) =>
      input
        .filter(({ type }) => type === "function_call_output")
        .map(({ call_id, output }) => ({ id: call_id, text: output })),
  },
  "anthropic-messages": {
    codec: anthropicMessages,
    client: "anthropic",
    reply: anthropicReply,
    ask: ({ anthropic }, messages, rest) =>
      anthropic.messages.create({ model: "m", max_tokens: 99, messages, ...rest }),
    toolsIn: (tools) => tools.map(({ input_schema, ...tool }) => ({ ...tool, schema: input_schema })),
    callsIn: ({ messages }) =>
      blocksOf(messages, "tool_use").map(({ id, name, input }) => ({ id, name, arguments: input })),
    resultsIn: ({ messages }) =>
      blocksOf(messages, "tool_result").map(({ tool_use_id, content }) => ({
        id: tool_use_id,
        text:
          typeof content === "string"
            ? content
            : blocksOf(messages, "document").find(({ title }) => title.includes(`(${tool_use_id})`)).source.data,
      })),
  },
};
