import {
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  type InputRequiredResult,
  LOG_LEVEL_META_KEY,
  type LoggingMessageNotification,
  type Progress,
  type RequestOptions,
} from "@modelcontextprotocol/client";
import { type Caller, callerHeaders } from "../remote/caller.ts";
import { logListener } from "./connection.ts";

export const relayKinds = ["elicitation", "sampling", "roots", "logging"] as const;
/** What a server may ask of, or say to, the gateway's client. */
export type RelayKind = (typeof relayKinds)[number];

export const principalMetaKey = "countersign/principal";
export const idempotencyMetaKey = "countersign/idempotencyKey";

/** The line between one request of the gateway's client and the upstream request that serves it. */
export interface Relay {
  onProgress?: (progress: Progress) => void;
  onLog?: (message: LoggingMessageNotification["params"]) => void;
  /** `traceparent` and its companions. */
  trace?: Record<string, unknown>;
  /** Present while the client can be asked for input: what it can do, and its answers to the round before. */
  round?: { capabilities: ClientCapabilities; inputResponses?: Record<string, unknown>; requestState?: string };
  /** Set by the upstream request: the server wants more input, or a capability that the client lacks. */
  question?: InputRequiredResult;
  protocolError?: Error;
  /** Set by the upstream request: its result had `isError`, so a failure's message is the server's own. */
  isAnswered?: boolean;
}

export interface Sending {
  caller: Caller;
  signal: AbortSignal;
  relay: Relay | undefined;
  relayed: readonly RelayKind[];
  isModern: boolean;
  /** More for the request's `_meta`. */
  meta?: Record<string, unknown>;
}

/** Time limits are the caller's, through `signal`. */
const noTimeoutMs = 2 ** 31 - 1;

/** Sends one request with the caller's identity, and whatever the operator lets pass between client and server. */
export function sendRelayed<Result>(
  { caller, signal, relay, relayed, isModern, meta }: Sending,
  send: (params: Record<string, unknown>, options: RequestOptions) => Promise<Result>,
): Promise<Result> {
  const { principal, delegate, idempotencyKey } = caller;
  const _meta: Record<string, unknown> = {
    ...relay?.trace,
    ...meta,
    [principalMetaKey]: { id: principal.id, tenant: principal.tenant, roles: principal.roles, delegate },
    [idempotencyMetaKey]: idempotencyKey,
  };
  const params: Record<string, unknown> = { _meta };
  if (isModern && relay?.round && relayed.some((kind) => kind !== "logging")) {
    const { capabilities, inputResponses, requestState } = relay.round;
    const allowed = Object.entries(capabilities).filter(([kind]) => relayed.includes(kind as RelayKind));
    _meta[CLIENT_CAPABILITIES_META_KEY] = Object.fromEntries(allowed);
    Object.assign(params, { inputResponses, requestState });
  }
  const options = {
    signal,
    timeout: noTimeoutMs,
    headers: callerHeaders(caller),
    onprogress: relay?.onProgress,
    allowInputRequired: true,
  };
  if (!relay?.onLog || !relayed.includes("logging")) return send(params, options);
  if (isModern) _meta[LOG_LEVEL_META_KEY] = "debug";
  return logListener.run(relay.onLog, () => send(params, options));
}

const kindOfMethod: Record<string, RelayKind> = {
  "elicitation/create": "elicitation",
  "sampling/createMessage": "sampling",
  "roots/list": "roots",
};

/** A server may ask for things that it was never offered. */
export function mayRelay(question: InputRequiredResult, relayed: readonly RelayKind[]): boolean {
  const kinds = Object.values(question.inputRequests ?? {}).map(({ method }) => kindOfMethod[method]);
  return relayed.length > 0 && kinds.every((kind) => kind !== undefined && relayed.includes(kind));
}
