import {
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  type ClientCapabilities,
  type InputRequiredResult,
  isSpecType,
  PROTOCOL_VERSION_META_KEY,
  SERVER_INFO_META_KEY,
} from "@modelcontextprotocol/server";
import { isRecord } from "../../core/model/json.ts";
import { unquoteMarkedNumbers } from "../../core/tools/exact-json.ts";
import { product } from "../../sources/remote/identity.ts";
import { answer, type Exchange, type Gateway, headerKeyOf, type Visitor } from "./gateway.ts";
import { declaresHeaders } from "./param-headers.ts";
import { callTool } from "./tool-call.ts";

/*
 * For each 2026 request the SDK builds a server and checks the message several times, which is over a fifth of a
 * governed read's time. So a faultless tool call that asks for no notifications goes straight to `callTool`, and a
 * plain result is written here. Any other request, and any other answer, is the SDK's.
 */

const revision = "2026-07-28";

export interface PlainCall {
  id: string | number;
  result: Promise<CallToolResult | InputRequiredResult>;
}

function hasOnly(value: unknown, keys: readonly string[]): value is Record<string, unknown> {
  return isRecord(value) && Object.keys(value).every((key) => keys.includes(key));
}

function isProtocolKey(key: string): boolean {
  return key === "progressToken" || key.startsWith("io.modelcontextprotocol/");
}

async function unasked(): Promise<void> {}

/** Starts the call if the request is a plain one. */
export function startPlainCall(
  gateway: Gateway,
  visitor: Visitor,
  http: Request,
  body: unknown,
): PlainCall | undefined {
  if (!hasOnly(body, ["jsonrpc", "id", "method", "params"]) || body.jsonrpc !== "2.0") return undefined;
  const { id, method, params } = body;
  if (method !== "tools/call" || !hasOnly(params, ["name", "arguments", "_meta"]) || !isRecord(params._meta))
    return undefined;
  const { name, arguments: args } = params;
  const {
    [PROTOCOL_VERSION_META_KEY]: version,
    [CLIENT_CAPABILITIES_META_KEY]: capabilities,
    [CLIENT_INFO_META_KEY]: client,
    ..._meta
  } = params._meta;
  const { headers, signal } = http;
  const isPlain =
    (typeof id === "string" || (typeof id === "number" && Number.isSafeInteger(id))) &&
    typeof name === "string" &&
    (args === undefined || isRecord(args)) &&
    version === revision &&
    !Object.keys(_meta).some(isProtocolKey) &&
    headers.get("mcp-protocol-version") === revision &&
    !headers.has("mcp-session-id") &&
    headers.get("mcp-method") === method &&
    headers.get("mcp-name") === name &&
    headers.get("content-type") === "application/json" &&
    gateway.catalogue.offers.has(name) &&
    !declaresHeaders(gateway, name) &&
    isSpecType.ClientCapabilities(capabilities) &&
    (client === undefined || isSpecType.Implementation(client));
  if (!isPlain) return undefined;

  const request = { method, signal, _meta, requestState: () => undefined, log: unasked, notify: unasked };
  const exchange: Exchange = {
    ...visitor,
    gateway,
    request,
    capabilities: capabilities as ClientCapabilities,
    headerKey: headerKeyOf(http),
  };
  return { id, result: answer(exchange, () => callTool(exchange, { name, arguments: args })) };
}

/** Nothing if the call ended in a question, an error or a result that the SDK must reshape. */
export async function plainReply({ id, result: pending }: PlainCall): Promise<Response | undefined> {
  const own = await pending.catch(() => undefined);
  if (!own || "resultType" in own) return undefined;
  if (own.structuredContent !== undefined && !isRecord(own.structuredContent)) return undefined;
  const result = { ...own, resultType: "complete", _meta: { [SERVER_INFO_META_KEY]: product, ...own._meta } };
  const text = unquoteMarkedNumbers(JSON.stringify({ jsonrpc: "2.0", id, result }));
  return new Response(text, { headers: { "content-type": "application/json" } });
}
