import type { CallToolResult, Tool as McpTool } from "@modelcontextprotocol/server";
import { isRefusal, type Refusal } from "../../core/model/errors.ts";
import type { Principal } from "../../core/model/principal.ts";
import type { McpSource } from "../config/mcp-source.ts";
import { type Exchange, principalOf } from "./gateway.ts";

/*
 * A server that admits nobody without their own token can't be asked for its tools until a user has one.
 * Until then one tool stands in for them, and calling it tells the user how to connect.
 */

function standInName({ name }: McpSource): string {
  return `connect_${name.replace(/[^\w-]/g, "_")}`;
}

function unlisted({ gateway }: Exchange, principal: Principal): McpSource[] {
  return gateway.sources.servers.filter(
    (server) => server.upstream.awaitsCaller && server.upstream.tools.size === 0 && server.admits(principal),
  );
}

/** Lists the server's tools with this user's token. Gives the refusal if they have none that works. */
async function listAs(server: McpSource, principal: Principal): Promise<Refusal | undefined> {
  try {
    return await server.upstream.request({ principal }, async () => undefined);
  } catch (error) {
    if (isRefusal(error)) return error;
    throw error;
  }
}

/** Lists what this user's tokens allow, and gives a stand-in for each server that is left. */
export async function listUnlisted(exchange: Exchange, principal: Principal): Promise<McpTool[]> {
  await Promise.all(unlisted(exchange, principal).map((server) => listAs(server, principal)));
  return unlisted(exchange, principal).map((server) => ({
    name: standInName(server),
    description: `Tells the user how to connect their "${server.name}" account. Its tools are listed once they have.`,
    inputSchema: { type: "object", properties: {} },
    annotations: { readOnlyHint: true },
  }));
}

/**
 * For a name that no listed tool has. It may be a stand-in, or a tool that a client remembers from before a restart.
 * Gives nothing if the call should go on as usual.
 */
export async function callUnlisted(exchange: Exchange, name: string): Promise<Refusal | CallToolResult | undefined> {
  const { sources, kernel } = exchange.gateway;
  const stoodFor = sources.servers.find((server) => standInName(server) === name);
  if (!stoodFor && !sources.servers.some(({ upstream }) => upstream.awaitsCaller)) return undefined;
  const principal = await principalOf(exchange);
  if (stoodFor?.admits(principal)) {
    const text = `The user is connected to "${stoodFor.name}". List the tools again to see its own.`;
    return (await listAs(stoodFor, principal)) ?? { content: [{ type: "text", text }] };
  }
  // Another request has just listed their tools, which are served only once their pins have been checked.
  const joining = sources.servers.filter(({ upstream }) => upstream.awaitsCaller && upstream.tools.size > 0);
  await Promise.allSettled(joining.map(({ upstream }) => upstream.connect()));
  const candidates = unlisted(exchange, principal).filter(({ settings }) => name.startsWith(settings.prefix));
  const refusals = await Promise.all(candidates.map((server) => listAs(server, principal)));
  return kernel.tools.get(name) ? undefined : refusals.find((refusal) => refusal !== undefined);
}
