import { AsyncLocalStorage } from "node:async_hooks";
import { once } from "node:events";
import {
  Client,
  type LoggingMessageNotification,
  ProtocolError,
  SdkHttpError,
  type Transport,
} from "@modelcontextprotocol/client";
import { mergeHeaders } from "../remote/caller.ts";
import { product } from "../remote/identity.ts";
import { type HttpAddress, httpTransport, type ProgramAddress, sseTransport, stdioTransport } from "./transports.ts";

/** A program to start, or an endpoint that speaks Streamable HTTP or the older HTTP+SSE. */
export type McpAddress = ProgramAddress | HttpAddress;

export type ListName = "tools" | "prompts" | "resources";

export interface ConnectionOptions {
  timeoutMs: number;
  /** Ask a child process for 2026-07-28 first. The SDK starts a second copy of it to find out. */
  preferModern: boolean;
  signal: AbortSignal;
  /** Each line that a child process writes to its standard error. Default: it goes to ours. */
  onStderr?: (line: string) => void;
}

/** Each HTTP request is read in the context that sent it, which says whose log message a notification is. */
export const logListener = new AsyncLocalStorage<(message: LoggingMessageNotification["params"]) => void>();

async function connect(transport: Transport, mode: "auto" | "legacy", options: ConnectionOptions): Promise<Client> {
  const client = new Client(product, {
    versionNegotiation: { mode },
    inputRequired: { autoFulfill: false },
    // The SDK's default logger writes to standard output, which may be carrying MCP.
    logger: {},
  });
  const abandon = (): void => void transport.close().catch(() => {});
  options.signal.addEventListener("abort", abandon);
  try {
    const { timeoutMs: timeout, signal } = options;
    // The SDK's own limit starts only once the transport has, and a stream may open and then say nothing.
    const limit = AbortSignal.any([signal, AbortSignal.timeout(timeout * 2)]);
    const gaveUp = once(limit, "abort").then(() => Promise.reject(limit.reason));
    await Promise.race([logListener.exit(() => client.connect(transport, { timeout, signal })), gaveUp]);
    return client;
  } catch (error) {
    await transport.close().catch(() => {});
    throw error;
  } finally {
    options.signal.removeEventListener("abort", abandon);
  }
}

async function connectByHttp(address: HttpAddress, options: ConnectionOptions): Promise<Client> {
  try {
    return await connect(httpTransport(address), "auto", options);
  } catch (error) {
    // The specification's way to find an HTTP+SSE server: it turns the POST down, and opens a stream for a GET.
    if (!(error instanceof SdkHttpError && [400, 404, 405].includes(error.status))) throw error;
    return connect(sseTransport(address), "legacy", options).catch(() => Promise.reject(error));
  }
}

async function connectByStdio(address: ProgramAddress, options: ConnectionOptions): Promise<Client> {
  const start = (mode: "auto" | "legacy"): Promise<Client> =>
    connect(stdioTransport(address, options.onStderr), mode, options);
  if (options.preferModern) return start("auto");
  // A server that answers the old handshake with an error may speak only the new protocol.
  return start("legacy").catch((error) => (error instanceof ProtocolError ? start("auto") : Promise.reject(error)));
}

export function withSecrets(address: McpAddress, secrets: Record<string, string>): McpAddress {
  if ("url" in address) return { ...address, headers: mergeHeaders(address.headers, secrets) };
  return { ...address, env: { ...address.env, ...secrets } };
}

/** One session with a server. Once retired it takes no new work, and closes when what it has is done. */
export class Connection {
  readonly client: Client;
  readonly openedAt = Date.now();
  usedAt = this.openedAt;
  retired = false;
  #requests = 0;

  private constructor(client: Client) {
    this.client = client;
    client.setNotificationHandler("notifications/message", ({ params }) => logListener.getStore()?.(params));
  }

  static async open(address: McpAddress, options: ConnectionOptions): Promise<Connection> {
    return new Connection(
      await ("url" in address ? connectByHttp(address, options) : connectByStdio(address, options)),
    );
  }

  get isModern(): boolean {
    return this.client.getProtocolEra() === "modern";
  }

  get isIdle(): boolean {
    return this.#requests === 0;
  }

  async use<Result>(work: (client: Client) => Promise<Result>): Promise<Result> {
    this.#requests += 1;
    try {
      return await work(this.client);
    } finally {
      this.#requests -= 1;
      this.usedAt = Date.now();
      if (this.retired && this.isIdle) void this.close();
    }
  }

  /** Closing at once would cut off changes in flight, and make their outcomes unknown for no reason. */
  retire(): void {
    this.retired = true;
    if (this.isIdle) void this.close();
  }

  async close(): Promise<void> {
    this.retired = true;
    await this.client.close().catch(() => {});
  }
}

const mostPages = 1000;

/** Reads a list to its end. A cursor that comes round again ends it with a warning. Items are distinct by `nameOf`. */
export async function readPages<Item>(
  page: (params: { cursor?: string }) => Promise<{ items: Item[]; nextCursor?: string }>,
  nameOf: (item: Item) => string,
  warn: (message: string) => void,
): Promise<Item[]> {
  const items = new Map<string, Item>();
  const cursors = new Set<string>();
  for (let cursor: string | undefined; ; ) {
    const { items: found, nextCursor } = await page(cursor === undefined ? {} : { cursor });
    for (const item of found) if (!items.has(nameOf(item))) items.set(nameOf(item), item);
    if (nextCursor === undefined) break;
    if (cursors.has(nextCursor) || cursors.size >= mostPages) {
      const why = cursors.has(nextCursor) ? "repeated a cursor" : `ran past ${mostPages} pages`;
      warn(`Its list ${why}, so reading stopped after ${items.size} items.`);
      break;
    }
    cursors.add(nextCursor);
    cursor = nextCursor;
  }
  return [...items.values()];
}
