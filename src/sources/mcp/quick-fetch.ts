import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { Readable } from "node:stream";

/** Many servers drop an idle connection after five seconds, and a change sent on it just then would be unknown. */
const idleMs = 4000;
/** As for a message from a child process. */
const mostReplyBytes = 10 * 1024 * 1024;

const agentOptions = { keepAlive: true, timeout: idleMs, proxyEnv: process.env.NODE_USE_ENV_PROXY && process.env };
const plain = { request: http.request, agent: new http.Agent(agentOptions) };
const secure = { request: https.request, agent: new https.Agent(agentOptions) };

function textOf(reply: IncomingMessage): Promise<string> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    reply.on("data", (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes > mostReplyBytes) reply.destroy(new RangeError(`The reply is larger than ${mostReplyBytes} bytes.`));
      else chunks.push(chunk);
    });
    reply.on("end", () => resolve(Buffer.concat(chunks).toString())).on("error", reject);
  });
}

async function responseOf(reply: IncomingMessage): Promise<Response> {
  const init = { status: reply.statusCode, statusText: reply.statusMessage };
  const headers = Object.entries(reply.headers).map(([name, value]): [string, string] => [name, String(value)]);
  if (reply.headers["content-type"]?.toLowerCase().startsWith("text/event-stream")) {
    return new Response(Readable.toWeb(reply) as ReadableStream, { ...init, headers });
  }
  const text = await textOf(reply);
  return Object.assign(new Response(null, { ...init, headers }), {
    text: async () => text,
    json: async () => JSON.parse(text),
  });
}

/**
 * As much of `fetch` as the MCP client uses. The real one wraps every message in web streams, which took a sixth of
 * a governed call's time, and it cuts off any reply that is five minutes in coming. It never sends a request twice.
 */
export function quickFetch(
  address: string | URL,
  { method, headers, body, signal }: RequestInit = {},
): Promise<Response> {
  const url = new URL(address);
  const { request, agent } = url.protocol === "https:" ? secure : plain;
  return new Promise<IncomingMessage>((resolve, reject) => {
    signal?.throwIfAborted();
    const outgoing = request(
      url,
      { method, agent, headers: Object.fromEntries(headers instanceof Headers ? headers : new Headers(headers)) },
      resolve,
    );
    const abort = (): void => void outgoing.destroy(new DOMException("The request was aborted.", "AbortError"));
    signal?.addEventListener("abort", abort);
    outgoing.on("close", () => signal?.removeEventListener("abort", abort)).on("error", reject);
    outgoing.end(body ?? undefined);
  }).then(responseOf);
}
