import {
  type CallToolResult,
  type InputRequiredResult,
  ProtocolError,
  ProtocolErrorCode,
} from "@modelcontextprotocol/server";
import { z } from "zod";
import { isRefusal } from "../../core/model/errors.ts";
import { isFinal, type Outcome } from "../../core/model/outcome.ts";
import type { Proposal } from "../../core/model/tool.ts";
import { idempotencyMetaKey, type Relay } from "../../sources/mcp/relay.ts";
import { applyAnswer, askInPlace, canAsk } from "./approval-question.ts";
import { askToConnect, awaitConnection, isStillNeeded, linkIn } from "./connect-question.ts";
import { conversationOf, type Exchange, textMeta } from "./gateway.ts";
import { passOn, relayFor } from "./relay.ts";
import { openState } from "./request-state.ts";
import { callArguments, searchArguments, searchTools } from "./tool-list.ts";
import { earlierFailure, resultOf, textResult } from "./tool-result.ts";
import { callUnlisted } from "./unlisted-sources.ts";

/** Long enough for recovery's first questions to the target. */
const recoveryWaitMs = 3000;

async function propose(exchange: Exchange, proposal: Proposal, relay: Relay): Promise<Outcome> {
  const { gateway, identity, request } = exchange;
  const { kernel, settings, watch } = gateway;
  const { replayWindowMs } = settings;
  const key = textMeta(exchange, idempotencyMetaKey) ?? exchange.headerKey;
  const turn = kernel.turn(identity, {
    conversation: conversationOf(exchange),
    detached: true,
    replayWindowMs,
    canAsk: canAsk(exchange),
  });
  const listening = (): boolean => !request.signal.aborted;
  const send = (signal: AbortSignal): Promise<Outcome[]> =>
    turn.propose([proposal], { signal, key, listening, attachment: relay });
  const isRead = kernel.tools.get(proposal.name)?.definition.effect === "read";
  const [outcome] = await (isRead ? send(request.signal) : watch.untilSent(turn.id, request.signal, send));
  return outcome as Outcome;
}

/** Waits, for less time than clients do, while the runtime itself is still at work on the call. */
async function settled(exchange: Exchange, callId: string, hasConnected: boolean): Promise<Outcome> {
  const { gateway, identity, request } = exchange;
  const { kernel, settings } = gateway;
  let recovery: NodeJS.Timeout | undefined;
  let isRecoveryLate = false;
  const until = (outcome: Outcome): boolean => {
    if (linkIn(outcome) && !hasConnected) return true;
    if (outcome.status !== "unknown" || outcome.final) return outcome.status !== "pending";
    const { reconcile, idempotent } = kernel.tools.get(outcome.tool)?.definition ?? {};
    recovery ??= setTimeout(() => {
      isRecoveryLate = true;
      kernel.changes.notify(callId);
    }, recoveryWaitMs).unref();
    return !(reconcile || idempotent) || isRecoveryLate;
  };
  kernel.poke();
  const outcome = await kernel.outcome(callId, { until, timeoutMs: settings.waitMs, signal: request.signal });
  clearTimeout(recovery);
  if (!outcome) throw new Error(`The call ${callId} is no longer stored.`);
  // `wait` records that the result was given, which starts the replay window.
  return isFinal(outcome) && !request.signal.aborted ? kernel.actor(identity).wait(callId, { timeoutMs: 0 }) : outcome;
}

/** A repeat that joins an approved call must not add to what its approver saw. */
async function dropUnseenAnswers({ gateway }: Exchange, callId: string, relay: Relay): Promise<void> {
  const { round } = relay;
  if (!round || (round.inputResponses === undefined && round.requestState === undefined)) return;
  const [call] = await gateway.kernel.store.calls([callId]);
  if (call?.approval) relay.round = { capabilities: round.capabilities };
}

async function govern(exchange: Exchange, proposal: Proposal): Promise<CallToolResult | InputRequiredResult> {
  const { sources, kernel } = exchange.gateway;
  const { relays } = sources;
  const subject = ["tools/call", proposal.name, proposal.arguments ?? {}];
  const state = await openState(exchange, subject);
  await awaitConnection(exchange, state);
  const unlisted = kernel.tools.get(proposal.name) ? undefined : await callUnlisted(exchange, proposal.name);
  if (isRefusal(unlisted)) {
    const question = await askToConnect(exchange, subject, state, unlisted.connect);
    return question ?? textResult(`Nothing ran. ${unlisted.message}`, true);
  }
  if (unlisted) return unlisted;
  const relay = relayFor(exchange, state);
  const { approval } = state;
  let outcome = approval ? undefined : await propose(exchange, proposal, relay);
  if (outcome?.status === "failed") {
    const earlier = await earlierFailure(exchange, outcome);
    if (earlier) return earlier;
  }
  if (!outcome || outcome.status === "pending" || (outcome.status === "unknown" && !outcome.safeToRepeat)) {
    const callId = (outcome ?? approval)?.callId as string;
    if (!approval) await dropUnseenAnswers(exchange, callId, relay);
    relays.set(callId, relay);
    try {
      if (approval) await applyAnswer(exchange, approval);
      const link = outcome && linkIn(outcome);
      outcome = await settled(exchange, callId, link !== undefined && !(await isStillNeeded(exchange, link)));
    } finally {
      if (relays.get(callId) === relay) relays.delete(callId);
    }
  }
  if (outcome.status === "held" && !approval) {
    const { inputResponses, requestState } = relay.round ?? {};
    const question = await askInPlace(exchange, subject, outcome, { inputResponses, requestState });
    if (question) return question;
  }
  const connecting = await askToConnect(exchange, subject, state, linkIn(outcome));
  if (connecting) return connecting;
  if (outcome.status === "failed") {
    if (relay.protocolError) throw relay.protocolError;
    if (relay.question) return passOn(exchange, subject, relay.question);
    if (outcome.error.code === "UNKNOWN_TOOL")
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, outcome.error.message);
  }
  return resultOf(exchange, outcome, relay.isAnswered ?? false);
}

export async function callTool(exchange: Exchange, proposal: Proposal): Promise<CallToolResult | InputRequiredResult> {
  const invalid = (error: z.ZodError): CallToolResult => textResult(`Nothing ran.\n${z.prettifyError(error)}`, true);
  if (exchange.gateway.catalogue.offers.has(proposal.name)) return govern(exchange, proposal);
  if (proposal.name === "search_tools") {
    const { data, error } = searchArguments.safeParse(proposal.arguments);
    return data ? searchTools(exchange, data) : invalid(error);
  }
  if (proposal.name !== "call_tool") return govern(exchange, proposal);
  const { data, error } = callArguments.safeParse(proposal.arguments);
  return data ? govern(exchange, data) : invalid(error);
}
