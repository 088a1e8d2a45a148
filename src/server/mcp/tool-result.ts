import type { CallToolResult } from "@modelcontextprotocol/server";
import type { ListedTool } from "../../core/kernel.ts";
import type { Outcome } from "../../core/model/outcome.ts";
import { connectNotice, noticeOf, renderOutcome, whatHasRun } from "../../core/results/render.ts";
import type { Exchange, Gateway } from "./gateway.ts";
import { succeededResult } from "./succeeded-result.ts";

export const outcomeMetaKey = "countersign/outcome";

export function textResult(text: string, isError: boolean): CallToolResult {
  return { content: [{ type: "text", text }], ...(isError && { isError }) };
}

function whyPending({ connect, pausedBy, waitsFor }: Extract<Outcome, { status: "pending" }>): string {
  if (connect) return connectNotice(connect);
  if (pausedBy)
    return `The call has not run. An operator has paused it${pausedBy.reason ? ` (${pausedBy.reason})` : ""}, and it will run when they resume.`;
  if (waitsFor)
    return `The call has not run. It waits for "${waitsFor.tool}" on the same record, and may then need approval.`;
  return "The call was accepted and has not finished.";
}

function stillOpen({ whereToDecide }: Gateway, outcome: Extract<Outcome, { status: "held" | "pending" }>): string {
  const { status, tool: source, callId } = outcome;
  const repeat = "Repeat this call with the same arguments to get its result: it runs only once.";
  if (outcome.status === "pending") {
    return JSON.stringify({ status, source, callId, notice: `${whyPending(outcome)} ${repeat}` });
  }
  const { id: approvalId, expiresAt } = outcome.approval;
  const notice =
    `${whatHasRun(outcome)} This call awaits approval by a person, and a reply in the chat is not an approval. ${whereToDecide(approvalId)} ` +
    `Tell the user. Do not approve it yourself or try another way round. Wait until they have decided. ${repeat}`;
  return JSON.stringify({ status, source, code: "NEEDS_CONFIRMATION", callId, approvalId, expiresAt, notice });
}

/** The server's error as it gave it, and for a change what that means. */
function answered(words: string, outcome: Outcome, tool: ListedTool | undefined): CallToolResult {
  const blocks = tool?.definition.effect === "read" ? [words] : [words, `Countersign: ${noticeOf(outcome)}`];
  return { content: blocks.map((text) => ({ type: "text", text })), isError: true };
}

/** `isAnswered` says that a failure's message is an MCP server's own error result. */
export async function resultOf(exchange: Exchange, outcome: Outcome, isAnswered: boolean): Promise<CallToolResult> {
  const { gateway } = exchange;
  const { callId, status } = outcome;
  const tool = gateway.kernel.tools.get(outcome.tool);
  const withMeta = (result: CallToolResult, facts?: object): CallToolResult => ({
    ...result,
    _meta: { [outcomeMetaKey]: { callId, status, ...facts } },
  });
  switch (outcome.status) {
    case "succeeded": {
      const trust = tool?.definition.trusted === true ? "trusted" : "untrusted";
      const { replayed, changedSince, altered } = outcome;
      return withMeta(await succeededResult(exchange, outcome, tool), { replayed, changedSince, altered, trust });
    }
    case "held":
      return withMeta(textResult(stillOpen(gateway, outcome), true), { approvalId: outcome.approval.id });
    case "pending":
      return withMeta(textResult(stillOpen(gateway, outcome), true));
    case "unknown": {
      const { answer, final, edited } = outcome;
      if (answer === undefined || edited) return withMeta(textResult(renderOutcome(outcome, false).text, true));
      return withMeta(answered(answer, outcome, tool), { final, trust: "untrusted" });
    }
    case "failed": {
      const { code, message } = outcome.error;
      if (isAnswered && !outcome.edited)
        return withMeta(answered(message, outcome, tool), { code, trust: "untrusted" });
      return withMeta(textResult(renderOutcome(outcome, false).text, true), { code });
    }
  }
}

/** The result for a new proposal that failed, if the failure is that of the held call which it repeats. */
export async function earlierFailure(exchange: Exchange, outcome: Outcome): Promise<CallToolResult | undefined> {
  // The store may be why it failed, and the failure must still be told.
  const [call] = await exchange.gateway.kernel.store.calls([outcome.callId]).catch(() => []);
  if (!call?.approval || call.settledAt === undefined) return undefined;
  const { content, ...result } = await resultOf(exchange, outcome, false);
  const at = new Date(call.settledAt).toISOString();
  const text = `Countersign: this is how your earlier request ended, at ${at}. Nothing was tried now. If the user wants it after all, call again to ask for a new approval.`;
  return { ...result, content: [...content, { type: "text", text }] };
}
