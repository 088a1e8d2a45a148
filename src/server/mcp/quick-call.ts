import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  PROTOCOL_VERSION_META_KEY,
  type ProtocolError,
  SERVER_INFO_META_KEY,
} from "@modelcontextprotocol/server";
import { isRecord } from "../../core/model/json.ts";
import { unquoteMarkedNumbers } from "../../core/tools/exact-json.ts";
import { product } from "../../sources/remote/identity.ts";
import { answer, type Exchange, type Gateway, type Visitor } from "./gateway.ts";
import { declaresHeaders } from "./param-headers.ts";
import { callTool } from "./tool-call.ts";

const revision = "2026-07-28";
const envelopeKeys = [PROTOCOL_VERSION_META_KEY, CLIENT_CAPABILITIES_META_KEY, CLIENT_INFO_META_KEY];

function hasOnly(value: unknown, keys: readonly string[]): value is Record<string, unknown> {
  return isRecord(value) && Object.keys(value).every((key) => keys.includes(key));
}

async function nothing(): Promise<void> {}

/**
 * Answers the commonest request, a 2026 tool call that can lead to no question and no notification, without making an
 * SDK server for it. The call takes the same way to its tool. Any other request, or a faulty one, is left to the SDK.
 */
export function quickCall(
  gateway: Gateway,
  visitor: Visitor,
  http: Request,
  body: unknown,
): Promise<Response> | undefined {
  if (!hasOnly(body, ["jsonrpc", "id", "method", "params"]) || body.jsonrpc !== "2.0" || body.method !== "tools/call")
    return undefined;
  const { id, params } = body;
  if (!hasOnly(params, ["name", "arguments", "_meta"]) || !hasOnly(params._meta, envelopeKeys)) return undefined;
  const { name, arguments: args, _meta } = params;
  const capabilities = _meta[CLIENT_CAPABILITIES_META_KEY];
  const source = typeof name === "string" ? gateway.catalogue.offers.get(name)?.source.settings : undefined;
  const { headers, signal } = http;
  const isPlain =
    source !== undefined &&
    !("relay" in source && source.relay.length > 0) &&
    !("oauth" in source && source.oauth && isRecord(capabilities) && capabilities.elicitation) &&
    !declaresHeaders(gateway, name as string) &&
    isRecord(capabilities) &&
    !(visitor.speaksForUser && capabilities.elicitation) &&
    (typeof id === "string" || Number.isSafeInteger(id)) &&
    (args === undefined || isRecord(args)) &&
    _meta[PROTOCOL_VERSION_META_KEY] === revision &&
    headers.get("mcp-protocol-version") === revision &&
    headers.get("mcp-method") === "tools/call" &&
    headers.get("mcp-name") === name &&
    headers.get("content-type") === "application/json";
  if (!isPlain) return undefined;

  const request = { method: "tools/call", signal, requestState: () => undefined, log: nothing, notify: nothing };
  const headerKey = headers.get("idempotency-key") || undefined;
  const exchange: Exchange = { ...visitor, gateway, request, headerKey, capabilities: {} };
  return answer(exchange, () => callTool(exchange, { name: name as string, arguments: args }))
    .then(
      (result) => ({
        result: { ...result, resultType: "complete", _meta: { ...result._meta, [SERVER_INFO_META_KEY]: product } },
      }),
      ({ code, message, data }: ProtocolError) => ({ error: { code, message, data } }),
    )
    .then(
      (reply) =>
        new Response(unquoteMarkedNumbers(JSON.stringify({ jsonrpc: "2.0", id, ...reply })), {
          headers: { "content-type": "application/json" },
        }),
    );
}
