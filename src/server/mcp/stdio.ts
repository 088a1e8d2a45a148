import type { Readable, Writable } from "node:stream";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { causeOf } from "../http/log.ts";
import type { Gateway } from "./gateway.ts";
import { narrowFilter, resourceFilterOf } from "./listening.ts";
import { createServer } from "./server.ts";

/** Serves one client, in either protocol version, as one principal. `ended` resolves when it hangs up. */
export function serveOnStdio(
  gateway: Gateway,
  principal: string,
  streams: { input: Readable; output: Writable },
): { ended: Promise<void>; close(): Promise<void> } {
  const visitor = { identity: { id: principal }, speaksForUser: true };
  const subscribed = new Set<string>();
  const transport = new StdioServerTransport(streams.input, streams.output);
  const handle = serveStdio(() => createServer(gateway, visitor, subscribed), {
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
