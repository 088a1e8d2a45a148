import { type Readable, Transform, Writable } from "node:stream";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { unquoteMarkedNumbers } from "../../core/tools/exact-json.ts";
import { keepDigits, lineRewriter } from "../../sources/mcp/long-numbers.ts";
import { causeOf } from "../http/log.ts";
import type { Gateway, Visitor } from "./gateway.ts";
import { narrowFilter, resourceFilterOf } from "./listening.ts";
import { createServer } from "./server.ts";

function readingDigits(input: Readable): Readable {
  const wholeLines = lineRewriter(keepDigits);
  const lines = new Transform({ transform: (chunk, _encoding, done) => done(null, wholeLines(chunk)) });
  // The transport pauses its input when it closes, and an input that still flowed would keep the process alive.
  lines.on("pause", () => input.unpipe(lines));
  return input.on("error", (error) => lines.destroy(error)).pipe(lines);
}

function writingDigits(output: Writable): Writable {
  return new Writable({
    decodeStrings: false,
    write: (message: string, _encoding, done) => void output.write(unquoteMarkedNumbers(message), done),
  });
}

/** Serves one client, in either protocol version, as one principal. `ended` resolves when it hangs up. */
export function serveOnStdio(
  gateway: Gateway,
  user: Omit<Visitor, "speaksForUser">,
  streams: { input: Readable; output: Writable },
): { ended: Promise<void>; close(): Promise<void> } {
  const visitor = { ...user, speaksForUser: true };
  const subscribed = new Set<string>();
  const transport = new StdioServerTransport(readingDigits(streams.input), writingDigits(streams.output));
  const handle = serveStdio(() => createServer(gateway, visitor, { subscribed }), {
    transport,
    onerror: (error) => gateway.log.warn({ cause: causeOf(error) }, "MCP message refused"),
  });
  const { onmessage, onclose } = transport;
  transport.onmessage = async (message) => {
    const filter = resourceFilterOf(message);
    if (filter) for (const uri of await narrowFilter(gateway, visitor, filter)) subscribed.add(uri);
    onmessage?.(message);
  };
  const ended = new Promise<void>((resolve) => {
    transport.onclose = () => {
      onclose?.();
      resolve();
    };
  });
  return { ended, close: () => handle.close() };
}
