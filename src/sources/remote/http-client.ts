import { setMaxListeners } from "node:events";
import { pipeline, type Readable, type Transform } from "node:stream";
import { text as readText } from "node:stream/consumers";
import { constants, createBrotliDecompress, createUnzip } from "node:zlib";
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

/** As with `fetch`, an empty body is no error, and an encoding that is no packing, such as "UTF-8", is ignored. */
function unpackerFor(encoding: string): Transform | undefined {
  if (/^(x-gzip|gzip|deflate)$/i.test(encoding)) return createUnzip({ finishFlush: constants.Z_SYNC_FLUSH });
  return /^br$/i.test(encoding) ? createBrotliDecompress({ finishFlush: constants.BROTLI_OPERATION_FLUSH }) : undefined;
}

function ignore(): void {}

async function* within(bytes: Readable, count: (chunk: Uint8Array) => unknown): AsyncGenerator<Uint8Array> {
  for await (const chunk of bytes) {
    count(chunk);
    yield chunk;
  }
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
  // A transport gives all its requests the same one.
  if (signal) setMaxListeners(0, signal);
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
  const unpacker = unpackerFor(headers.get("content-encoding") ?? "");
  // Errors are thrown to whoever reads, and there may be nobody.
  const bytes = unpacker ? pipeline(reply.body, unpacker, ignore) : reply.body.on("error", ignore);
  if (start.status < 204 && isEventStream(headers)) {
    const chunks = within(bytes, capped(mostBytes, true));
    const stream = new ReadableStream<Uint8Array>({
      async pull(controller): Promise<void> {
        const { done, value } = await chunks.next();
        if (done) controller.close();
        else controller.enqueue(value);
      },
      // Ending the generator would wait for the next chunk, which may never come.
      cancel: () => void bytes.destroy(),
    });
    return new Response(stream, start);
  }
  // It is read even if nobody asks, which frees the connection.
  const text = readText(within(bytes, capped(mostBytes, false)));
  text.catch(ignore);
  // Defined, not assigned: Hono's server replaces the global `Response` with one whose methods are read-only.
  return Object.defineProperties(new Response(null, start), {
    text: { value: () => text },
    json: { value: () => text.then(parse) },
  });
}
