import { AsyncLocalStorage } from "node:async_hooks";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import {
  Client,
  type LoggingMessageNotification,
  ProtocolError,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { mergeHeaders } from "../remote/caller.ts";
import { fetchUpstream } from "../remote/http-client.ts";
import { product } from "../remote/identity.ts";

/** A program to start, or a Streamable HTTP endpoint. */
export type McpAddress =
  | {
      command: string;
      args?: readonly string[];
      /** The child gets these and the MCP SDK's few defaults, such as `PATH` and `HOME`. Nothing else is inherited. */
      env?: Record<string, string>;
      cwd?: string;
    }
  | { url: string; headers?: Record<string, string> };

export type ListName = "tools" | "prompts" | "resources";

export interface ConnectionOptions {
  timeoutMs: number;
  /** Ask a child process for 2026-07-28 first. The SDK starts a second copy of it to find out. */
  preferModern: boolean;
  signal: AbortSignal;
  /** Each line that a child process writes to its standard error. Default: it goes to ours. */
  onStderr?: (line: string) => void;
}

/** The code of the error that stands in for a reply when its stream ends without one. */
export const streamEndedCode = -32099;

/** Each HTTP request is read in the context that sent it, which says whose log message a notification is. */
export const logListener = new AsyncLocalStorage<(message: LoggingMessageNotification["params"]) => void>();

/** Fails a request as soon as its stream ends unanswered. The SDK would wait out the whole time limit. */
class PromptHttpTransport extends StreamableHTTPClientTransport {
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport["send"]>): Promise<void> {
    if (!("method" in message && "id" in message) || options?.onRequestStreamEnd) return super.send(message, options);
    const error = { code: streamEndedCode, message: "The server closed the stream without replying." };
    const onRequestStreamEnd = (): void => this.onmessage?.({ jsonrpc: "2.0", id: message.id, error });
    return super.send(message, { ...options, onRequestStreamEnd });
  }
}

function transportTo(address: McpAddress, onStderr: ConnectionOptions["onStderr"]): Transport {
  if ("url" in address) {
    const headers = mergeHeaders({ "user-agent": `${product.name}/${product.version}` }, address.headers);
    return new PromptHttpTransport(new URL(address.url), { requestInit: { headers }, fetch: fetchUpstream });
  }
  const stderr = onStderr ? "pipe" : "inherit";
  const transport = new StdioClientTransport({ ...address, args: [...(address.args ?? [])], stderr });
  if (onStderr) createInterface({ input: transport.stderr as Readable }).on("line", onStderr);
  return transport;
}

async function connect(address: McpAddress, mode: "auto" | "legacy", options: ConnectionOptions): Promise<Client> {
  const client = new Client(product, {
    versionNegotiation: { mode },
    inputRequired: { autoFulfill: false },
    // The SDK's default logger writes to standard output, which may be carrying MCP.
    logger: {},
  });
  const transport = transportTo(address, options.onStderr);
  const abandon = (): void => void transport.close().catch(() => {});
  options.signal.addEventListener("abort", abandon);
  try {
    await logListener.exit(() => client.connect(transport, { timeout: options.timeoutMs, signal: options.signal }));
    return client;
  } catch (error) {
    await transport.close().catch(() => {});
    throw error;
  } finally {
    options.signal.removeEventListener("abort", abandon);
  }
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
    if ("url" in address || options.preferModern) return new Connection(await connect(address, "auto", options));
    try {
      return new Connection(await connect(address, "legacy", options));
    } catch (error) {
      // A server that answers the old handshake with an error may speak only the new protocol.
      if (!(error instanceof ProtocolError)) throw error;
      return new Connection(await connect(address, "auto", options));
    }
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
