import {
  type ClientCapabilities,
  ProtocolError,
  ProtocolErrorCode,
  type ServerContext,
} from "@modelcontextprotocol/server";
import type { Identity, Kernel } from "../../core/kernel.ts";
import type { Principal } from "../../core/model/principal.ts";
import type { Catalogue } from "../config/catalogue.ts";
import type { Settings } from "../config/settings.ts";
import type { Sources } from "../config/sources.ts";
import { causeOf } from "../http/log.ts";
import type { Log } from "../http/options.ts";
import type { CallWatch } from "./call-watch.ts";
import type { InProgress } from "./in-progress.ts";

/** What every MCP connection of one process shares. */
export interface Gateway {
  kernel: Kernel;
  sources: Sources;
  catalogue: Catalogue;
  settings: Settings["mcp"];
  log: Log;
  masks: Settings["masks"];
  watch: CallWatch;
  inProgress: InProgress;
  /** Principals who have been given a cut result, and so are offered `read_result`. */
  readers: Set<string>;
  /** A sentence that tells a person where to decide. */
  whereToDecide(approvalId: string): string;
}

export interface Visitor {
  identity: Identity;
  /** Whether this client's answer to a question counts as its user's decision. */
  speaksForUser: boolean;
  /** The conversation of requests that name none. */
  conversation?: string;
}

/** One request being served. */
export interface Exchange extends Visitor {
  gateway: Gateway;
  request: Pick<
    ServerContext["mcpReq"],
    "method" | "signal" | "_meta" | "inputResponses" | "requestState" | "log" | "notify"
  >;
  capabilities: ClientCapabilities;
  /** The `Idempotency-Key` header. */
  headerKey?: string;
}

export function headerKeyOf(http: Request | undefined): string | undefined {
  return http?.headers.get("idempotency-key") || undefined;
}

/** Does a request's work. It throws only a `ProtocolError`, which never holds an internal cause. */
export async function answer<Result>(
  exchange: Exchange,
  work: (exchange: Exchange) => Promise<Result>,
): Promise<Result> {
  const { gateway, request } = exchange;
  try {
    return await gateway.inProgress.during(() => work(exchange));
  } catch (error) {
    if (error instanceof ProtocolError) throw error;
    const traceId = gateway.kernel.newId("req");
    gateway.log.error({ traceId, method: request.method, cause: causeOf(error) }, "MCP request failed");
    const message = `The gateway failed, and can't say how far this request got. Its log has the cause under ${traceId}.`;
    throw new ProtocolError(ProtocolErrorCode.InternalError, message);
  }
}

export async function principalOf({ gateway, identity }: Pick<Exchange, "gateway" | "identity">): Promise<Principal> {
  const principal = await gateway.kernel.principal(identity.id);
  if (!principal) throw new ProtocolError(ProtocolErrorCode.InvalidRequest, "This user no longer has access.");
  return principal;
}

export const conversationMetaKey = "countersign/conversation";

export function textMeta({ request }: Exchange, key: string): string | undefined {
  const value = request._meta?.[key];
  if (value === undefined || (typeof value === "string" && value !== "" && value.length <= 200)) return value;
  throw new ProtocolError(ProtocolErrorCode.InvalidParams, `_meta["${key}"] must be text of 1 to 200 characters.`);
}

/** MCP doesn't say where a chat ends. One conversation for them all never forgets what a model may have read. */
export function conversationOf(exchange: Exchange): string {
  return textMeta(exchange, conversationMetaKey) ?? exchange.conversation ?? "mcp";
}
