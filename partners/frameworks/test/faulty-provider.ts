import { randomUUID } from "node:crypto";
import { serve } from "../../../bench/faults/provider.ts";

const usage = { prompt_tokens: 1, completion_tokens: 1, total_tokens: 2 };

/**
 * A Chat Completions server on this machine that only streams, and ends as it is told. `respond(request, count)` gives
 * `{ text, calls }` and perhaps a `finishReason` (null for none), a `cut`, an `error` in the stream, or a `refusal` with 400.
 */
export async function faultyProvider(respond) {
  const requests = [];
  const server = await serve((_path, request, response) => {
    const { text = "", calls = [], cut, error, refusal, ...ending } = respond(request, requests.push(request));
    if (refusal) return response.writeHead(400).end(JSON.stringify({ error: refusal }));
    const head = { id: `chatcmpl-${randomUUID()}`, created: 0, model: "scripted" };
    const send = (fields) => response.write(`data: ${JSON.stringify(fields)}\n\n`);
    const sendDelta = (delta, finish_reason = null) => send({ ...head, choices: [{ index: 0, delta, finish_reason }] });
    response.setHeader("content-type", "text/event-stream");
    sendDelta({ role: "assistant" });
    for (const content of text.match(/.{1,5}/gsu) ?? []) sendDelta({ content });
    for (const [index, { name, arguments: given, id = `call_${randomUUID()}` }] of calls.entries()) {
      sendDelta({
        tool_calls: [{ index, id, type: "function", function: { name, arguments: JSON.stringify(given) } }],
      });
    }
    if (error) send({ error });
    if (error || cut) return response.end();
    const { finishReason = calls.length > 0 ? "tool_calls" : "stop" } = ending;
    sendDelta({}, finishReason);
    send({ ...head, choices: [], usage });
    return response.end("data: [DONE]\n\n");
  });
  return { ...server, requests };
}
