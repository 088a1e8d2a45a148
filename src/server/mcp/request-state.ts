import { createRequestStateCodec, ProtocolError, ProtocolErrorCode } from "@modelcontextprotocol/server";
import { digestOf, sha256 } from "../../core/model/digest.ts";
import type { Exchange } from "./gateway.ts";

/** What a client carries from one round of a request to the next. */
export interface RoundState {
  /** The question was ours, about this approval. */
  approval?: { id: string; digest: string; callId: string };
  /** The question was ours: a link by which to connect to this source. */
  connect?: string;
  /** The upstream's own state, and answers that are due to it once the call is approved. */
  upstream?: { requestState?: string; inputResponses?: Record<string, unknown> };
}

const ttlSeconds = 3600;

/** The key is made from the principal and the request, so a state is worth nothing with any other. */
function codecFor(
  { identity }: Exchange,
  secret: string,
  subject: unknown,
): ReturnType<typeof createRequestStateCodec<RoundState>> {
  const key = sha256(JSON.stringify(["mcp request state", secret, identity.id, identity.delegate, digestOf(subject)]));
  return createRequestStateCodec<RoundState>({ key, ttlSeconds });
}

export function sealState(exchange: Exchange, subject: unknown, state: RoundState): Promise<string> {
  return codecFor(exchange, exchange.gateway.kernel.secrets()[0] as string, subject).mint(state);
}

export async function openState(exchange: Exchange, subject: unknown): Promise<RoundState> {
  const sealed = exchange.request.requestState<string>();
  if (sealed === undefined) return {};
  for (const secret of exchange.gateway.kernel.secrets()) {
    const state = await codecFor(exchange, secret, subject)
      .verify(sealed, undefined as never)
      .catch(() => undefined);
    if (state) return state;
  }
  throw new ProtocolError(ProtocolErrorCode.InvalidParams, "Invalid or expired requestState", {
    reason: "invalid_request_state",
  });
}
