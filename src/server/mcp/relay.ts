import {
  BAGGAGE_META_KEY,
  type InputRequiredResult,
  TRACEPARENT_META_KEY,
  TRACESTATE_META_KEY,
} from "@modelcontextprotocol/server";
import { toJson } from "../../core/results/normalise.ts";
import { redact, redactText } from "../../core/results/redact.ts";
import type { Relay } from "../../sources/mcp/relay.ts";
import type { Exchange } from "./gateway.ts";
import { type RoundState, sealState } from "./request-state.ts";

const traceKeys = [TRACEPARENT_META_KEY, TRACESTATE_META_KEY, BAGGAGE_META_KEY];

/** The client may have gone, and that must not disturb the call. */
function ignore(): void {}

export function relayFor({ request, capabilities }: Exchange, state: RoundState): Relay {
  const { progressToken, ...meta } = request._meta ?? {};
  // Answers to our own question are never passed on.
  const answers = state.approval || state.connect ? undefined : { inputResponses: request.inputResponses };
  return {
    trace: Object.fromEntries(Object.entries(meta).filter(([key]) => traceKeys.includes(key))),
    round: { capabilities, ...state.upstream, ...answers },
    onLog: ({ level, data, logger }) => void request.log(level, redact(toJson(data)), logger).catch(ignore),
    onProgress:
      progressToken === undefined
        ? undefined
        : ({ progress, total, message }) => {
            const params = { progressToken, progress, total, message: message && redactText(message) };
            request.notify({ method: "notifications/progress", params }).catch(ignore);
          },
  };
}

/** Puts an upstream's question to the client. The upstream sees one client, so its state is bound to the user here. */
export async function passOn(
  exchange: Exchange,
  subject: unknown,
  { inputRequests, requestState }: InputRequiredResult,
): Promise<InputRequiredResult> {
  return {
    resultType: "input_required",
    ...(inputRequests && { inputRequests }),
    ...(requestState !== undefined && {
      requestState: await sealState(exchange, subject, { upstream: { requestState } }),
    }),
  };
}
