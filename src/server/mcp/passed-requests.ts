import {
  type InputRequiredResult,
  isInputRequiredResult,
  ProtocolError,
  ProtocolErrorCode,
  type ResultTypeMap,
} from "@modelcontextprotocol/client";
import type { Alteration } from "../../core/model/alteration.ts";
import { isRefusal } from "../../core/model/errors.ts";
import type { JsonObject } from "../../core/model/json.ts";
import type { Principal } from "../../core/model/principal.ts";
import { describeAlterations, summarise } from "../../core/results/alterations.ts";
import { clean } from "../../core/results/clean.ts";
import { holdsSecret } from "../../core/results/files.ts";
import { toJson } from "../../core/results/normalise.ts";
import { redact, redactText } from "../../core/results/redact.ts";
import { readPages } from "../../sources/mcp/connection.ts";
import { mayRelay, type Relay, sendRelayed } from "../../sources/mcp/relay.ts";
import { secretsSent } from "../config/credentials.ts";
import type { Extra, McpSource } from "../config/mcp-source.ts";
import { causeOf } from "../http/log.ts";
import { conversationOf, type Exchange } from "./gateway.ts";
import { passOn, relayFor } from "./relay.ts";
import { openState } from "./request-state.ts";
import { outcomeMetaKey } from "./tool-result.ts";

/** A request for something other than a tool, on its way to one server. */
export interface Passage {
  exchange: Exchange;
  principal: Principal;
  server: McpSource;
}

type Listing = "prompts/list" | "resources/list" | "resources/templates/list";
type Method = Listing | "prompts/get" | "resources/read" | "completion/complete";

const timeoutMs = 60_000;
/** Shorter, since one stalled server holds up a list that others have answered. */
const listTimeoutMs = 10_000;

export function passagesTo(exchange: Exchange, principal: Principal, extra: Extra): Passage[] {
  return exchange.gateway.sources.servers
    .filter((server) => server.upstream.capabilities[extra] && server.permits(extra, principal))
    .map((server) => ({ exchange, principal, server }));
}

/** Says that a prompt or a resource was altered: to the client, and in one more part to the model. */
function marked(result: JsonObject, altered: Alteration[]): object {
  const { contents, messages, _meta } = result;
  const text = `Countersign: ${describeAlterations(altered)}`;
  return {
    ...result,
    ...(Array.isArray(contents) && {
      contents: [...contents, { uri: "countersign:altered", mimeType: "text/plain", text }],
    }),
    ...(Array.isArray(messages) && { messages: [...messages, { role: "user", content: { type: "text", text } }] }),
    _meta: { ...(_meta as object), [outcomeMetaKey]: { altered } },
  };
}

export async function send<Name extends Method>(
  { exchange, principal, server }: Passage,
  method: Name,
  params: object,
  { relay, limitMs = timeoutMs }: { relay?: Relay; limitMs?: number } = {},
): Promise<ResultTypeMap[Name]> {
  const { gateway, identity, request } = exchange;
  const caller = { principal, delegate: identity.delegate, credentials: secretsSent(server.settings, principal) };
  // Asked after the request, which adds the user's own token to the credentials.
  const cleaning = (): { secrets: string[]; masks: typeof gateway.masks } => ({
    secrets: Object.values(caller.credentials),
    masks: gateway.masks,
  });
  try {
    const result = await server.upstream.request(caller, (client, isModern) => {
      const sending = { caller, signal: request.signal, relay, relayed: server.settings.relay, isModern };
      return sendRelayed(sending, (common, options) =>
        client.request({ method, params: { ...params, ...common } }, { ...options, timeout: limitMs }),
      );
    });
    // A list's addresses and cursors, and a question's state, must come back as they were.
    if (method.endsWith("/list") || isInputRequiredResult(result)) return result;
    const json = toJson(result);
    const { value, altered } = clean(json, cleaning());
    await gateway.kernel.noteStandIns(principal, json, value);
    return (altered.length > 0 ? marked(value as JsonObject, summarise(altered)) : value) as ResultTypeMap[Name];
  } catch (error) {
    if (error instanceof ProtocolError) {
      const data = error.data === undefined ? undefined : redact(toJson(error.data), cleaning());
      throw new ProtocolError(error.code, redactText(error.message, cleaning()), data);
    }
    gateway.log.warn({ source: server.name, method, cause: causeOf(error) }, "request to a source failed");
    const message = isRefusal(error) ? error.message : "The server behind the gateway did not answer.";
    throw new ProtocolError(ProtocolErrorCode.InternalError, message);
  }
}

/** A whole list. A server that is down or fails has none, and the others' still count. */
export async function listFrom<Name extends Listing, Item>(
  passage: Passage,
  method: Name,
  itemsOf: (page: ResultTypeMap[Name]) => Item[],
  nameOf: (item: Item) => string,
): Promise<Item[]> {
  const { upstream } = passage.server;
  if (!upstream.isConnected) return [];
  const page = async (params: object): Promise<{ items: Item[]; nextCursor?: string }> => {
    const result = await send(passage, method, params, { limitMs: listTimeoutMs });
    return { items: itemsOf(result), nextCursor: result.nextCursor };
  };
  return readPages(page, nameOf, upstream.warn).catch(() => []);
}

/** Fetches what a model may then read, and notes it as third-party text, so that later arguments can be traced to it. */
export async function fetchText<Name extends "prompts/get" | "resources/read", Result extends object>(
  passage: Passage,
  method: Name,
  params: { name: string; arguments?: object } | { uri: string },
  keep: (result: ResultTypeMap[Name]) => Result,
): Promise<Result | InputRequiredResult> {
  const { exchange, server } = passage;
  const subject = [method, server.name, params];
  const result = await send(passage, method, params, { relay: relayFor(exchange, await openState(exchange, subject)) });
  if (isInputRequiredResult(result)) {
    if (mayRelay(result, server.settings.relay)) return passOn(exchange, subject, result);
    throw new ProtocolError(ProtocolErrorCode.InternalError, "The server wants more input, and nobody can be asked.");
  }
  const kept = keep(result);
  const texts: string[] = [];
  JSON.stringify(kept, (key, value) => {
    if (typeof value !== "string") return value;
    if (key === "blob" && holdsSecret(Buffer.from(value, "base64")))
      throw new ProtocolError(
        ProtocolErrorCode.InternalError,
        "Its file was withheld: it is text that holds a secret.",
      );
    if (key === "text") texts.push(value);
    return null;
  });
  const untrusted = [{ source: "uri" in params ? params.uri : params.name, text: texts.join("\n") }];
  const turn = { conversation: conversationOf(exchange), detached: true, untrusted };
  await exchange.gateway.kernel.turn(exchange.identity, turn).propose([]);
  return kept;
}
