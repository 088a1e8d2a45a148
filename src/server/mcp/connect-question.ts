import { setTimeout as delay } from "node:timers/promises";
import { type InputRequiredResult, inputRequired, inputResponse } from "@modelcontextprotocol/server";
import type { ConnectLink } from "../../core/model/errors.ts";
import type { Outcome } from "../../core/model/outcome.ts";
import type { Connector } from "../connections/connector.ts";
import { type Exchange, principalOf } from "./gateway.ts";
import { type RoundState, sealState } from "./request-state.ts";

const questionKey = "countersign_connect";
const pollMs = 200;

function connectorOf({ gateway }: Exchange, source: string): Connector | undefined {
  return gateway.sources.all.find(({ name }) => name === source)?.connector;
}

/** The link that a call failed for want of, or waits for. */
export function linkIn(outcome: Outcome): ConnectLink | undefined {
  return outcome.status === "failed"
    ? outcome.error.connect
    : outcome.status === "pending"
      ? outcome.connect
      : undefined;
}

/** Asks a client that can open a link to open this one, once for each request. */
export async function askToConnect(
  exchange: Exchange,
  subject: unknown,
  state: RoundState,
  link: ConnectLink | undefined,
): Promise<InputRequiredResult | undefined> {
  if (!link || state.connect !== undefined || !exchange.capabilities.elicitation?.url) return undefined;
  const { source, url } = link;
  const message = `Countersign: connect your own ${connectorOf(exchange, source)?.label ?? source} account to go on.`;
  return inputRequired({
    inputRequests: { [questionKey]: inputRequired.elicitUrl({ message, url }) },
    requestState: await sealState(exchange, subject, { connect: source }),
  });
}

/** Whether the user has yet to follow this link. A waiting call keeps its link until it is next looked at. */
export async function isStillNeeded(exchange: Exchange, { source }: Pick<ConnectLink, "source">): Promise<boolean> {
  return (await connectorOf(exchange, source)?.isConnected(await principalOf(exchange))) === false;
}

/** Accepting says only that the user opened the link, so the request gives them time to finish. */
export async function awaitConnection(exchange: Exchange, { connect: source }: RoundState): Promise<void> {
  const { request, gateway } = exchange;
  const answer = inputResponse(request.inputResponses, questionKey);
  if (source === undefined || answer.kind !== "elicit" || answer.action !== "accept") return;
  const until = Date.now() + gateway.settings.waitMs;
  const isWorthWaiting = (): boolean =>
    Date.now() < until && !request.signal.aborted && !gateway.kernel.closing.aborted;
  while (isWorthWaiting() && (await isStillNeeded(exchange, { source }))) await delay(pollMs);
}
