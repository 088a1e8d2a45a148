import type { ModelMessage } from "ai";
import { recordsOf, type Wire } from "../../providers/reading.ts";
import { isLedgerText, textForDenial } from "../denials.ts";
import type { Relay } from "../relay.ts";
import { callOf } from "./response.ts";

/** A denial by the host. The adapter's own, as of a call that was cut short, has the ledger's words already. */
function isDenial({ type, approved, reason }: Wire): boolean {
  return type === "tool-approval-response" && !approved && !isLedgerText(reason);
}

function deniedCall({ approvalId }: Wire, earlier: readonly Wire[]): Wire | undefined {
  const request = earlier.findLast((part) => part.approvalId === approvalId);
  return earlier.findLast((part) => part.type === "tool-call" && part.toolCallId === request?.toolCallId);
}

/** A tool message's parts, with its denials put right. `earlier` holds the assistant's parts before it. */
async function corrected(given: Wire[], earlier: readonly Wire[], relay: Relay, isLast: boolean): Promise<Wire[]> {
  let parts = given;
  for (const denial of given.filter(isDenial)) {
    const call = deniedCall(denial, earlier);
    if (!call) continue;
    const isResult = (part: Wire): boolean => part.type === "tool-result" && part.toolCallId === call.toolCallId;
    const result = parts.find(isResult);
    // A page's messages state an old denial afresh in each request. Other histories keep what the model was told.
    const isRestated = result && !isLedgerText(result.output?.reason ?? result.output?.value);
    if (!isLast && !isRestated) continue;
    const answer = await (isLast ? relay.withdraw(callOf(call), denial.reason) : relay.peek(callOf(call)));
    if (answer?.outcome.status === "failed") {
      const reason = textForDenial(answer, denial.reason);
      if (reason === undefined) continue;
      parts = parts.map((part) => {
        if (part === denial) return { ...part, reason };
        return part === result ? { ...part, output: { type: "execution-denied", reason } } : part;
      });
    } else if (answer && isLast) {
      parts = parts
        .filter((part) => !isResult(part))
        .map((part) => (part === denial ? { ...part, approved: true } : part));
    }
  }
  return parts;
}

/**
 * Tells the ledger of the denials in the last message. Where the call has run already, the denial is taken out, and the
 * model gets the true result. Otherwise it stays a denial for the host, with the ledger's reason for the model.
 */
export async function withDenialsRecorded(messages: readonly Wire[], relay: Relay): Promise<ModelMessage[]> {
  const earlier: Wire[] = [];
  const recorded: Wire[] = [];
  for (const [position, message] of messages.entries()) {
    const parts = recordsOf(message.content);
    if (message.role === "assistant") earlier.push(...parts);
    if (message.role !== "tool" || !parts.some(isDenial)) recorded.push(message);
    else
      recorded.push({ ...message, content: await corrected(parts, earlier, relay, position === messages.length - 1) });
  }
  return recorded as ModelMessage[];
}
