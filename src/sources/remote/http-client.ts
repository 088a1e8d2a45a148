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

function capped(mostBytes: number, isEventStream: boolean): (chunk?: Uint8Array) => Uint8Array | undefined {
  let bytes = 0;
  return (chunk) => {
    if (!chunk) return undefined;
    bytes += chunk.length;
    if (bytes > mostBytes) throw new ReplyTooLarge(`The reply is larger than ${mostBytes} bytes.`);
    // A stream of events may stay open for days, so each line has the limit to itself.
    const lineEnd = isEventStream ? chunk.lastIndexOf(10) : -1;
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
  const isEventStream = /^text\/event-stream/i.test(response.headers.get("content-type") ?? "");
  return withBodyMapped(response, capped(mostBytes, isEventStream));
}
