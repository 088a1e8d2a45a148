import { pipeline, type Readable } from "node:stream";
import { ReadableStream } from "node:stream/web";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import type { Dispatcher } from "undici";
import { defaultLimits } from "../../core/model/limits.ts";
import { withBodyMapped } from "./body.ts";

/** Thrown while a reply's body is read. */
export class ReplyTooLarge extends RangeError {}

let dispatcher: Promise<Dispatcher> | undefined;

async function createDispatcher(): Promise<Dispatcher> {
  const { Agent, EnvHttpProxyAgent } = await import("undici");
  // Time limits are the caller's, through `signal`. By default a reply that takes five minutes would be cut off.
  const options = { headersTimeout: 0, bodyTimeout: 0 };
  return process.env.NODE_USE_ENV_PROXY ? new EnvHttpProxyAgent(options) : new Agent(options);
}

function isEventStream(headers: Headers): boolean {
  return /^text\/event-stream/i.test(headers.get("content-type") ?? "");
}

function capped(mostBytes: number, isByLine: boolean): (chunk?: Uint8Array) => Uint8Array | undefined {
  let bytes = 0;
  return (chunk) => {
    if (!chunk) return undefined;
    bytes += chunk.length;
    if (bytes > mostBytes) throw new ReplyTooLarge(`The reply is larger than ${mostBytes} bytes.`);
    // A stream of events may stay open for days, so each line has the limit to itself.
    const lineEnd = isByLine ? chunk.lastIndexOf(10) : -1;
    if (lineEnd >= 0) bytes = chunk.length - lineEnd;
    return chunk;
  };
}

/**
 * `fetch` for every request to another system. It never retries, follows no redirect unless `init` says so, and has
 * no time limit but `init.signal`. The body is unpacked, and reading it throws `ReplyTooLarge` past `mostBytes`.
 */
export async function fetchUpstream(
  url: string | URL,
  init: RequestInit = {},
  mostBytes: number = defaultLimits.storedResultBytes,
): Promise<Response> {
  dispatcher ??= createDispatcher();
  const response = await fetch(url, { redirect: "manual", ...init, dispatcher: await dispatcher } as RequestInit);
  return withBodyMapped(response, capped(mostBytes, isEventStream(response.headers)));
}

function unpacked(body: Readable, encoding: string | null): Readable {
  if (!encoding || encoding === "identity") return body;
  // An error on either side ends both, and is thrown to whoever reads.
  return pipeline(body, encoding === "br" ? createBrotliDecompress() : createUnzip(), () => {});
}

async function wholeText(body: Readable, mostBytes: number): Promise<string> {
  const count = capped(mostBytes, false);
  const chunks: Uint8Array[] = [];
  for await (const chunk of body) chunks.push(count(chunk) as Uint8Array);
  return new TextDecoder().decode(Buffer.concat(chunks));
}

/**
 * As `fetchUpstream`, for a request of text whose reply is an event stream or is read whole. `fetch` wraps both in web
 * streams, which takes a seventh of a gateway's time. Only an event stream has a `body`: read any other by `text` or `json`.
 */
export async function exchangeText(
  address: string | URL,
  init: Pick<RequestInit, "method" | "headers" | "signal"> & { body?: string },
  mostBytes: number,
  parse: (text: string) => unknown,
): Promise<Response> {
  const { origin, pathname, search, username, password } = new URL(address);
  if (username || password) throw new TypeError("An address can't hold a user name or password. Put them in a header.");
  const sent = { "accept-encoding": "gzip", ...Object.fromEntries(new Headers(init.headers)) };
  const { method = "GET", body, signal } = init;
  dispatcher ??= createDispatcher();
  const reply = await (await dispatcher).request({
    origin,
    path: pathname + search,
    method,
    headers: sent,
    body,
    signal,
  });

  const headers = new Headers();
  for (const [name, values = []] of Object.entries(reply.headers)) headers.append(name, [values].flat().join(", "));
  const start = { status: reply.statusCode, headers };
  const bytes = unpacked(reply.body, headers.get("content-encoding"));
  if (start.status < 204 && isEventStream(headers)) {
    return withBodyMapped(new Response(ReadableStream.from(bytes) as BodyInit, start), capped(mostBytes, true));
  }
  // It is read even if nobody asks, which frees the connection.
  const text = wholeText(bytes, mostBytes);
  text.catch(() => {});
  // Defined, not assigned: Hono's server replaces the global `Response` with one whose methods are read-only.
  return Object.defineProperties(new Response(null, start), {
    text: { value: () => text },
    json: { value: () => text.then(parse) },
  });
}
