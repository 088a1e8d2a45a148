import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import {
  SdkErrorCode,
  SdkHttpError,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { unquoteMarkedNumbers } from "../../core/tools/exact-json.ts";
import { mergeHeaders } from "../remote/caller.ts";
import { exchangeText } from "../remote/http-client.ts";
import { product } from "../remote/identity.ts";
import { keepDigits, lineRewriter, mostMessageBytes, withLinesRewritten } from "./long-numbers.ts";

export interface ProgramAddress {
  command: string;
  args?: readonly string[];
  /** The child gets these and the MCP SDK's few defaults, such as `PATH` and `HOME`. Nothing else is inherited. */
  env?: Record<string, string>;
  cwd?: string;
}

export interface HttpAddress {
  url: string;
  headers?: Record<string, string>;
}

/** The code of the error that stands in for a reply when its stream ends without one. */
export const streamEndedCode = -32099;

async function fetchMessages(url: string | URL, init: RequestInit = {}): Promise<Response> {
  const body = typeof init.body === "string" ? unquoteMarkedNumbers(init.body) : undefined;
  const response = await exchangeText(url, { ...init, body }, mostMessageBytes, (text) => JSON.parse(keepDigits(text)));
  return withLinesRewritten(response, (line) =>
    line.startsWith("data:") ? `data:${keepDigits(line.slice(5))}` : line,
  );
}

function requestInitOf({ headers }: HttpAddress): RequestInit {
  return { headers: mergeHeaders({ "user-agent": `${product.name}/${product.version}` }, headers) };
}

/** Fails a request as soon as its stream ends unanswered. The SDK would wait out the whole time limit. */
class PromptHttpTransport extends StreamableHTTPClientTransport {
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport["send"]>): Promise<void> {
    if (!("method" in message && "id" in message) || options?.onRequestStreamEnd) return super.send(message, options);
    const error = { code: streamEndedCode, message: "The server closed the stream without replying." };
    const onRequestStreamEnd = (): void => this.onmessage?.({ jsonrpc: "2.0", id: message.id, error });
    return super.send(message, { ...options, onRequestStreamEnd });
  }
}

export function httpTransport(address: HttpAddress): Transport {
  return new PromptHttpTransport(new URL(address.url), { requestInit: requestInitOf(address), fetch: fetchMessages });
}

/** The HTTP+SSE transport of 2024, in which one long stream carries every reply. */
export function sseTransport(address: HttpAddress): Transport {
  async function fetch(url: string | URL, init?: RequestInit): Promise<Response> {
    const response = await fetchMessages(url, init);
    if (init?.method !== "POST" || response.status < 400) return response;
    // This transport's own error has no status, by which a declined message is told from a lost one.
    const { status } = response;
    throw new SdkHttpError(SdkErrorCode.ClientHttpNotImplemented, await response.text(), { status });
  }
  const transport = new SSEClientTransport(new URL(address.url), { requestInit: requestInitOf(address), fetch });
  // A stream that reopened by itself would belong to a new session, and the replies due on the old one would never come.
  transport.onerror = (error) => {
    if (error instanceof SseError) void transport.close();
  };
  return transport;
}

export function stdioTransport(address: ProgramAddress, onStderr: ((line: string) => void) | undefined): Transport {
  const stderr = onStderr ? "pipe" : "inherit";
  const args = [...(address.args ?? [])];
  const transport = new StdioClientTransport({ ...address, args, stderr, maxBufferSize: mostMessageBytes });
  if (onStderr) createInterface({ input: transport.stderr as Readable }).on("line", onStderr);
  // The SDK has no hook for a message's text, so this steps between it and the child's pipes. A subclass would not do:
  // the SDK then tries the new protocol on the child itself, which ends some older servers.
  const start = transport.start.bind(transport);
  transport.start = async (): Promise<void> => {
    await start();
    const { stdin, stdout } = (transport as unknown as { _process: ChildProcessWithoutNullStreams })._process;
    const write = stdin.write.bind(stdin);
    stdin.write = (text: string): boolean => write(unquoteMarkedNumbers(text));
    const [read] = stdout.listeners("data");
    const wholeLines = lineRewriter(keepDigits);
    stdout.removeAllListeners("data").on("data", (chunk: Buffer) => read?.(wholeLines(chunk)));
  };
  return transport;
}
