import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";

export interface ChatRequest {
  messages: { role: string; content?: unknown; tool_call_id?: string; tool_calls?: { id: string }[] }[];
  tools?: { function: { name: string } }[];
  stream?: boolean;
}

export interface Reply {
  /** Arguments given as text are sent as they are. */
  calls: { name: string; arguments: unknown; id?: string }[];
  finishReason?: string;
}

/** Item n is the conversation's nth response. Past the end, or on `undefined`, the model says "Done." */
export type Script = (Reply | ((request: ChatRequest) => Reply | undefined))[];

export interface ScriptedProvider {
  url: string;
  requests: ChatRequest[];
  /** Set it to have the next request refused with this status. */
  refusesNext?: number;
  close(): void;
}

export async function serve(
  handle: (path: string, body: never, response: ServerResponse) => unknown,
): Promise<{ url: string; close(): void }> {
  const server = createServer(async (request, response) => {
    const body = JSON.parse(Buffer.concat(await request.toArray()).toString());
    await handle(request.url ?? "", body as never, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  };
}

function write(response: ServerResponse, { calls, finishReason }: Reply, stream: boolean | undefined): void {
  const toolCalls = calls.map(({ name, arguments: given, id = `call_${randomUUID()}` }, index) => ({
    index,
    id,
    type: "function",
    function: { name, arguments: typeof given === "string" ? given : JSON.stringify(given) },
  }));
  const message = {
    role: "assistant",
    ...(calls.length > 0 ? { content: null, tool_calls: toolCalls } : { content: "Done." }),
  };
  const finish_reason = finishReason ?? (calls.length > 0 ? "tool_calls" : "stop");
  const head = { id: `chatcmpl-${randomUUID()}`, created: 0, model: "scripted" };
  const usage = { prompt_tokens: 1, completion_tokens: 1, total_tokens: 2 };
  response.setHeader("content-type", stream ? "text/event-stream" : "application/json");
  if (!stream) {
    response.end(JSON.stringify({ ...head, usage, choices: [{ index: 0, message, finish_reason }] }));
    return;
  }
  const chunks = [
    { ...head, choices: [{ index: 0, delta: message }] },
    { ...head, usage, choices: [{ index: 0, delta: {}, finish_reason }] },
  ];
  response.end(`${chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join("")}data: [DONE]\n\n`);
}

/** A Chat Completions server on this machine that follows a script. Each framework reaches it by its own client. */
export async function scriptedProvider(script: Script): Promise<ScriptedProvider> {
  const requests: ChatRequest[] = [];
  const server = await serve((_path, request: ChatRequest, response) => {
    requests.push(request);
    const status = provider.refusesNext;
    provider.refusesNext = undefined;
    if (status) return response.writeHead(status).end('{"error":{"message":"Refused, for the key sk-dummy."}}');
    const next = script[request.messages.filter(({ role }) => role === "assistant").length];
    return write(response, (typeof next === "function" ? next(request) : next) ?? { calls: [] }, request.stream);
  });
  const provider: ScriptedProvider = { ...server, requests };
  return provider;
}

/** The text of each tool result in a request. */
export function resultsIn(request: ChatRequest | undefined): string[] {
  return (request?.messages ?? [])
    .filter(({ role }) => role === "tool")
    .map(({ content }) => (typeof content === "string" ? content : JSON.stringify(content)));
}
