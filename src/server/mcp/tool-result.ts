import { type CallToolResult, isCallToolResult } from "@modelcontextprotocol/server";
import type { ListedTool } from "../../core/kernel.ts";
import { isRecord } from "../../core/model/json.ts";
import type { Outcome } from "../../core/model/outcome.ts";
import { noticeOf, renderOutcome } from "../../core/results/render.ts";
import { markLongNumbers } from "../../core/tools/exact-json.ts";
import { isMcpOutput, resultFrom } from "../../sources/mcp/output.ts";
import type { Exchange, Gateway } from "./gateway.ts";
import { promisedOutput } from "./tool-list.ts";

type Succeeded = Extract<Outcome, { status: "succeeded" }>;

export const outcomeMetaKey = "countersign/outcome";
const mostReaders = 10_000;

export function textResult(text: string, isError: boolean): CallToolResult {
  return { content: [{ type: "text", text }], ...(isError && { isError }) };
}

/** A picture or a sound costs a model little, however many bytes it has, and a page of one is useless. */
async function wholeIfMedia({ kernel }: Gateway, { callId }: Succeeded, tool: ListedTool): Promise<unknown> {
  const whole = await kernel.fullOutput(callId).catch(() => undefined);
  if (!isMcpOutput(whole)) return undefined;
  const rest = JSON.stringify(whole, (_key, value) => {
    const isMedia = isRecord(value) && (value.type === "image" || value.type === "audio");
    return isMedia && whole.content.some((block) => "data" in block && block.data === value.data)
      ? { ...value, data: "" }
      : value;
  });
  return Buffer.byteLength(rest) <= (tool.definition.resultBytes ?? kernel.limits.resultBytes) ? whole : undefined;
}

function contentOf(output: unknown, isVerbatim: boolean): CallToolResult {
  const own = isVerbatim && isMcpOutput(output) ? resultFrom(output) : undefined;
  if (own && isCallToolResult(own)) return own;
  const text = typeof output === "string" ? output : JSON.stringify(output);
  return { content: [{ type: "text", text }], ...(isRecord(output) && { structuredContent: output }) };
}

function offerReader({ gateway: { readers, sources }, identity }: Exchange): void {
  if (readers.has(identity.id)) return;
  if (readers.size >= mostReaders) readers.clear();
  readers.add(identity.id);
  sources.events.publish({ kind: "tools_list_changed" });
}

/** The tool's own result where it can be given as it is, and otherwise the envelope that says what happened. */
async function succeeded(
  exchange: Exchange,
  outcome: Succeeded,
  tool: ListedTool | undefined,
): Promise<CallToolResult> {
  const { gateway } = exchange;
  const isVerbatim = gateway.catalogue.offers.get(outcome.tool)?.isVerbatim ?? false;
  const promised = tool && promisedOutput(gateway, tool);
  let { output } = outcome;
  if (outcome.truncated) {
    output = isVerbatim && tool ? await wholeIfMedia(gateway, outcome, tool) : undefined;
    if (output === undefined) offerReader(exchange);
  }
  if (output !== undefined && output !== null && !outcome.edited) {
    const result = contentOf(output, isVerbatim);
    const data = isVerbatim && isMcpOutput(output) ? output.structuredContent : output;
    if (!promised || !("issues" in (await promised.validate(data ?? null)))) {
      if (promised) result.structuredContent = markLongNumbers(result.structuredContent, promised.json);
      if (!outcome.replayed) return result;
      const text = "Countersign: this call ran once, earlier. This is its saved result, and nothing ran again.";
      return { ...result, content: [...result.content, { type: "text", text }] };
    }
  }
  // Without `isError`, a client would throw the reply away for breaking the output schema.
  return textResult(renderOutcome(outcome, tool?.definition.trusted).text, promised !== undefined);
}

function stillOpen({ whereToDecide }: Gateway, outcome: Extract<Outcome, { status: "held" | "pending" }>): string {
  const { status, tool: source, callId } = outcome;
  const repeat = "Repeat this call with the same arguments to get its result: it runs only once.";
  if (outcome.status === "pending") {
    return JSON.stringify({ status, source, callId, notice: `The call was accepted and has not finished. ${repeat}` });
  }
  const { id: approvalId, expiresAt } = outcome.approval;
  const notice =
    `Nothing has run: this call awaits approval by a person, and a reply in the chat is not an approval. ${whereToDecide(approvalId)} ` +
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
      return withMeta(await succeeded(exchange, outcome, tool), { replayed: outcome.replayed, trust });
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
