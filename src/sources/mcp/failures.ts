import { ProtocolError, SdkError, SdkErrorCode, SdkHttpError } from "@modelcontextprotocol/client";
import { type ErrorCode, isRefusal, type Refusal, refuse } from "../../core/model/errors.ts";
import { configuredRefusal, type RefusalRule, shownText, unreachable, wasNeverSent } from "../remote/refusals.ts";
import { streamEndedCode } from "./connection.ts";

export interface FailureContext {
  isChange: boolean;
  refusals: readonly RefusalRule[] | undefined;
}

/** JSON-RPC errors that a server gives before it looks for a handler. */
const undispatchedCodes = new Set([-32700, -32600, -32601, -32020, -32021, -32022]);
const invalidParams = -32602;
/** The official SDKs also say "invalid params" when a tool has run and its result breaks its own output schema. */
const aboutTheResult = /output|structured content|result/i;
/** How the official SDKs word a call that they turned away before the tool saw it. */
const turnedAway =
  /^(MCP error -32602: )?(Input validation error:|Invalid arguments for tool |Tool \S+ (not found|disabled)$)/;

/** HTTP statuses with which an endpoint declines a message. 400 and 404 are also how it disowns a session. */
const declinedStatuses: Record<number, ErrorCode> = {
  400: "UNAVAILABLE",
  401: "FORBIDDEN",
  403: "FORBIDDEN",
  404: "UNAVAILABLE",
  405: "UNAVAILABLE",
  413: "INVALID_ARGUMENT",
  429: "RATE_LIMITED",
};

export function breaksConnection(error: unknown): boolean {
  if (isRefusal(error)) return false;
  if (error instanceof SdkHttpError) return ![403, 413, 429].includes(error.status);
  if (error instanceof ProtocolError) return error.code === streamEndedCode;
  if (error instanceof SdkError) return [SdkErrorCode.ConnectionClosed, SdkErrorCode.NotConnected].includes(error.code);
  return true;
}

/** What to throw for a result with `isError`. For a change, only a known or configured refusal says nothing happened. */
export function toolFailure(text: string, { isChange, refusals }: FailureContext): Error {
  const configured = configuredRefusal(refusals, text);
  if (configured) return configured;
  if (turnedAway.test(text)) return refuse("INVALID_ARGUMENT", shownText(text));
  return isChange ? new Error(`The server reported an error: ${shownText(text)}`) : refuse("CONFLICT", shownText(text));
}

function knownRefusal(error: unknown, refusals: FailureContext["refusals"]): Refusal | undefined {
  if (wasNeverSent(error)) return unreachable(error);
  if (error instanceof SdkHttpError) {
    const code = declinedStatuses[error.status];
    const message = `The system behind this tool declined the request (HTTP ${error.status}).`;
    return (
      configuredRefusal(refusals, error.message, error.status) ?? (code && refuse(code, message, { cause: error }))
    );
  }
  if (!(error instanceof ProtocolError) || error.code === streamEndedCode) return undefined;
  const configured = configuredRefusal(refusals, error.message, error.code);
  if (configured) return configured;
  if (error.code === invalidParams && (turnedAway.test(error.message) || !aboutTheResult.test(error.message))) {
    return refuse("INVALID_ARGUMENT", shownText(error.message), { cause: error });
  }
  if (!undispatchedCodes.has(error.code)) return undefined;
  return refuse("UNAVAILABLE", "The system behind this tool can't take this request.", {
    retryable: false,
    cause: error,
  });
}

/** What to throw for a request that got no result. */
export function requestFailure(error: unknown, { isChange, refusals }: FailureContext): unknown {
  if (isRefusal(error)) return error;
  return knownRefusal(error, refusals) ?? (!isChange && breaksConnection(error) ? unreachable(error) : error);
}
