import {
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  UrlElicitationRequiredError,
} from "@modelcontextprotocol/client";
import { answeredError, type ErrorCode, isRefusal, type Refusal, refuse } from "../../core/model/errors.ts";
import { configuredRefusal, type RefusalRule, shownText, unreachable, wasNeverSent } from "../remote/refusals.ts";
import { markedRefusal } from "./marks.ts";
import { streamEndedCode } from "./transports.ts";

export interface FailureContext {
  isChange: boolean;
  refusals: readonly RefusalRule[] | undefined;
  /** Whether the server is believed when it marks an error as a refusal. */
  trustDeclarations: boolean;
}

/** JSON-RPC errors that a server gives before it looks for a handler. */
const undispatchedCodes = new Set([-32700, -32600, -32601, -32020, -32021, -32022]);
/**
 * How the official SDKs word a call that they turned away before the tool saw it. The code -32602 alone proves nothing:
 * Python's SDK gives it when a tool has run and then breaks a model's validation.
 */
const turnedAway = [
  /^(MCP error -32602: )?(Input validation error:|Invalid arguments for tool |Tool \S+ (not found|disabled)$)/,
  /^Error executing tool (\S+): \d+ validation errors? for \1Arguments\b/,
  /^Unknown tool: \S+$/,
];
/** With these, a server that relays to another says that it has no answer, so the work may still be going on. */
const unanswered = /^(MCP error -3200[01]: )?(Request timed out|Connection closed)/i;

/** HTTP statuses with which an endpoint declines a message. 400 and 404 are also how it disowns a session. */
const declinedStatuses: Record<number, ErrorCode> = {
  400: "UNAVAILABLE",
  401: "FORBIDDEN",
  402: "FORBIDDEN",
  403: "FORBIDDEN",
  404: "UNAVAILABLE",
  405: "UNAVAILABLE",
  413: "INVALID_ARGUMENT",
  429: "RATE_LIMITED",
};

export function breaksConnection(error: unknown): boolean {
  if (isRefusal(error)) return false;
  if (error instanceof SdkHttpError) return ![402, 403, 413, 429].includes(error.status);
  if (error instanceof ProtocolError) return error.code === streamEndedCode;
  if (error instanceof SdkError) return [SdkErrorCode.ConnectionClosed, SdkErrorCode.NotConnected].includes(error.code);
  return true;
}

export function isUnauthorized(error: unknown): boolean {
  return error instanceof SdkHttpError && error.status === 401;
}

/** For people. The SDK's message for an HTTP error with no body says nothing, and its first probe keeps its reason in `cause`. */
export function reasonOf(error: unknown): string {
  if (error instanceof SdkHttpError && !error.message.includes("HTTP")) {
    return `It answered HTTP ${error.status}. ${error.message.replace("Error POSTing to endpoint:", "").trim().slice(0, 200)}`.trim();
  }
  if (!(error instanceof Error)) return String(error);
  if (error instanceof AggregateError) return reasonOf(error.errors[0]);
  const isProbe = error instanceof SdkError && error.code === SdkErrorCode.EraNegotiationFailed;
  return isProbe && error.cause ? reasonOf(error.cause) : error.message;
}

/** Whether the server itself answered with this error, as opposed to the request or its reply being lost. */
function isAnswer(error: unknown): error is ProtocolError {
  return error instanceof ProtocolError && error.code !== streamEndedCode && !unanswered.test(error.message);
}

/**
 * What to throw for an error that the server answered with: a result with `isError`, or a JSON-RPC error. For a change,
 * only a known, configured or marked refusal says that nothing happened.
 */
export function answerFailure(
  { text, code, marks }: { text: string; code?: number; marks: unknown },
  { isChange, refusals, trustDeclarations }: FailureContext,
): Error {
  const refusal =
    configuredRefusal(refusals, text, code) ?? (trustDeclarations ? markedRefusal(marks, text) : undefined);
  if (refusal) return refusal;
  if (turnedAway.some((wording) => wording.test(text))) return refuse("INVALID_ARGUMENT", shownText(text));
  if (isChange) return answeredError(text.trim() === "" ? "The server reported an error, and gave no reason." : text);
  return refuse(code === -32602 ? "INVALID_ARGUMENT" : "CONFLICT", shownText(text));
}

function rpcFailure(error: ProtocolError, context: FailureContext): Error {
  const { message: text, code, data: marks } = error;
  const configured = configuredRefusal(context.refusals, text, code);
  if (configured) return configured;
  if (code === -32042) {
    const steps = error instanceof UrlElicitationRequiredError ? error.elicitations : [];
    const reasons = steps.length > 0 ? steps.map(({ message, url }) => `${message} ${url}`) : [text];
    return refuse("FORBIDDEN", shownText(`The server needs the user to do something first: ${reasons.join("; ")}`));
  }
  if (!undispatchedCodes.has(code)) return answerFailure({ text, code, marks }, context);
  return refuse("UNAVAILABLE", "The system behind this tool can't take this request.", {
    retryable: false,
    cause: error,
  });
}

function declined(error: SdkHttpError, refusals: FailureContext["refusals"]): Refusal | undefined {
  const code = declinedStatuses[error.status];
  const why = error.status === 402 ? "HTTP 402, payment required" : `HTTP ${error.status}`;
  const message = `The system behind this tool declined the request (${why}).`;
  return configuredRefusal(refusals, error.message, error.status) ?? (code && refuse(code, message, { cause: error }));
}

/** What to throw for a request that got no result. */
export function requestFailure(error: unknown, context: FailureContext): unknown {
  if (isRefusal(error)) return error;
  if (wasNeverSent(error)) return unreachable(error);
  if (isAnswer(error)) return rpcFailure(error, context);
  const refusal = error instanceof SdkHttpError ? declined(error, context.refusals) : undefined;
  return refusal ?? (!context.isChange && breaksConnection(error) ? unreachable(error) : error);
}
