import { McpServer, type Server } from "@modelcontextprotocol/server";
import type { JsonSchema } from "../../core/model/json.ts";
import { product } from "../../sources/remote/identity.ts";
import { type Gateway, principalOf, type Visitor } from "./gateway.ts";

const declaring = new WeakMap<JsonSchema, boolean>();

/** Whether a client must repeat some of this tool's arguments in `Mcp-Param-*` headers, for proxies to route by. */
export function declaresHeaders({ kernel }: Gateway, tool: string): boolean {
  const schema = kernel.tools.get(tool)?.inputSchema;
  if (!schema) return false;
  if (!declaring.has(schema)) declaring.set(schema, JSON.stringify(schema).includes('"x-mcp-header"'));
  return declaring.get(schema) === true;
}

/** The SDK compares those headers with the arguments only for its high-level server, which it asks for the schema. */
export async function checkingHeaders(
  gateway: Gateway,
  { identity }: Visitor,
  server: Server,
  tool: string,
): Promise<Server | McpServer> {
  if (!declaresHeaders(gateway, tool)) return server;
  // A complaint about a header would tell this user that a tool exists which is hidden from them.
  const exposed = await gateway.kernel.exposed(await principalOf({ gateway, identity }));
  const schema = exposed.find((each) => each === gateway.kernel.tools.get(tool))?.inputSchema;
  return Object.assign(new McpServer(product), { server, toolInputSchemaJson: () => schema });
}
