import type { CallToolResult, Tool as McpTool } from "@modelcontextprotocol/server";
import { z } from "zod";
import type { ListedTool } from "../../core/kernel.ts";
import type { JsonSchema } from "../../core/model/json.ts";
import { type CompiledSchema, compileSchema } from "../../core/tools/schema.ts";
import { type Exchange, type Gateway, principalOf } from "./gateway.ts";
import { listUnlisted } from "./unlisted-sources.ts";

export const searchArguments = z.strictObject({
  query: z.string().min(1).max(1000).describe("What you want to do, in a few words."),
  limit: z.int().min(1).max(20).default(5),
});

export const callArguments = z.strictObject({
  name: z.string().describe("A name that search_tools gave."),
  arguments: z.record(z.string(), z.unknown()).default({}).describe("As that tool's inputSchema describes."),
});

function inputSchemaOf(schema: z.ZodType): McpTool["inputSchema"] {
  return z.toJSONSchema(schema, { io: "input" }) as McpTool["inputSchema"];
}

/** Many clients read the list once and call only what is on it, so what a search finds is called through one tool. */
const discoveryTools: McpTool[] = [
  {
    name: "search_tools",
    description: "Finds tools that are not listed here. Use it before you say that something can't be done.",
    inputSchema: inputSchemaOf(searchArguments),
    annotations: { readOnlyHint: true },
  },
  {
    name: "call_tool",
    description: "Calls a tool that search_tools found.",
    inputSchema: inputSchemaOf(callArguments),
  },
];

const promisedSchemas = new WeakMap<ListedTool, CompiledSchema | undefined>();

/** The schema that a client will check this tool's results against. */
export function promisedOutput({ catalogue }: Gateway, tool: ListedTool): CompiledSchema | undefined {
  if (promisedSchemas.has(tool)) return promisedSchemas.get(tool);
  const offer = catalogue.offers.get(tool.definition.name);
  const schema: JsonSchema | undefined = offer?.isVerbatim ? offer.mcp?.outputSchema : tool.outputSchema;
  let promised: CompiledSchema | undefined;
  try {
    // A result that a reconcile rule found has a shape of its own.
    const isKept = schema?.type === "object" && !(offer?.isVerbatim && tool.definition.reconcile);
    promised = isKept ? compileSchema(schema, "output") : undefined;
  } catch {
    // A schema that can't be checked here is not promised.
  }
  promisedSchemas.set(tool, promised);
  return promised;
}

function listingOf(gateway: Gateway, tool: ListedTool): McpTool {
  const { name, description, effect, irreversible } = tool.definition;
  const original = gateway.catalogue.offers.get(name)?.mcp;
  return {
    name,
    title: original?.title,
    description,
    inputSchema: tool.inputSchema as McpTool["inputSchema"],
    outputSchema: promisedOutput(gateway, tool)?.json,
    annotations: {
      ...original?.annotations,
      readOnlyHint: effect === "read",
      ...(irreversible && { destructiveHint: true }),
    },
  };
}

export async function listTools(exchange: Exchange): Promise<McpTool[]> {
  const { gateway, identity } = exchange;
  const { kernel, settings, readers } = gateway;
  const principal = await principalOf(exchange);
  const standIns = await listUnlisted(exchange, principal);
  const exposed = await kernel.exposed(principal);
  const discovers = exposed.length > settings.discoveryThreshold;
  const listed = discovers ? exposed.filter(({ definition }) => definition.pinned) : exposed;
  const reader = discovers || readers.has(identity.id) ? kernel.tools.get("read_result") : undefined;
  return [
    ...[...listed, ...(reader ? [reader] : [])].map((tool) => listingOf(gateway, tool)),
    ...standIns.filter(({ name }) => !gateway.catalogue.offers.has(name)),
    ...(discovers ? discoveryTools.filter(({ name }) => !gateway.catalogue.offers.has(name)) : []),
  ];
}

export async function searchTools(
  { gateway: { kernel }, identity }: Exchange,
  { query, limit }: z.output<typeof searchArguments>,
): Promise<CallToolResult> {
  const found = await kernel.actor(identity).searchTools(query, { limit });
  const tools = found.map(({ name, description }) => ({
    name,
    description,
    inputSchema: kernel.tools.get(name)?.inputSchema,
  }));
  return { content: [{ type: "text", text: JSON.stringify({ tools }) }], structuredContent: { tools } };
}
