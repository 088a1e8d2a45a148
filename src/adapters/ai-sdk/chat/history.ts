import type { Call } from "../../../core/model/call.ts";
import type { ModelResult } from "../../../core/model/codec.ts";
import { userParts } from "../../../providers/files.ts";
import { historyName, recordsOf, type Wire } from "../../../providers/reading.ts";
import { partFormat } from "../parts.ts";
import type { Conversation } from "./conversation.ts";
import { type Exchange, isCallPlace, type Step } from "./log.ts";
import { placeOf } from "./tool-parts.ts";

/** A step's messages without the SDK's pause, which only the ledger can end. */
export function withoutPauses(messages: readonly Wire[]): Wire[] {
  return messages
    .map((message) => ({
      ...message,
      content: recordsOf(message.content).filter(({ type }) => !type.startsWith("tool-approval-")),
    }))
    .filter(({ content }) => content.length > 0);
}

export function outputOf({ text, isError }: Pick<ModelResult, "text" | "isError">): Wire {
  return { type: isError ? "error-text" : "text", value: text };
}

/** The model's result for each call of a step. */
export function resultsOf({ messages, outputs: told, standInOutputs }: Step): Wire[] {
  const outputs = standInOutputs ?? told ?? {};
  const partsIn = (role: string): Wire[] => messages.flatMap((each) => (each.role === role ? each.content : []));
  const given = partsIn("tool");
  return partsIn("assistant")
    .filter(({ type, providerExecuted }) => type === "tool-call" && !providerExecuted)
    .map(({ toolCallId, toolName }) => ({
      type: "tool-result",
      toolCallId,
      toolName,
      output: Object.hasOwn(outputs, toolCallId)
        ? outputs[toolCallId]
        : (given.find((result) => result.toolCallId === toolCallId)?.output ?? noResult),
    }));
}

function messagesOf(step: Step): Wire[] {
  const results = resultsOf(step);
  const said = step.messages.filter(({ role }) => role === "assistant");
  return results.length > 0 ? [...said, { role: "tool", content: results }] : said;
}

const noResult = {
  type: "error-text",
  value: "No result was recorded for this call. It may have run: check before you propose it again.",
};

/** The conversation as the model is to read it. */
export function historyOf(exchanges: readonly Exchange[]): Wire[] {
  return exchanges.flatMap(({ reports: told, standInReports, message, steps, ending }) => {
    const reports = standInReports ?? told;
    // Kept, one message that the provider refuses would fail every later request in the conversation.
    if (ending?.isUnfit && steps.length === 0) return reports;
    const asked = { role: "user", content: userParts(message.text, message.files, partFormat) };
    return [...reports, asked, ...steps.flatMap(messagesOf)];
  });
}

/** The step for calls that the ledger has and the log lacks, as when a process died while they ran. */
export function unloggedStep(
  { kernel }: Conversation,
  { steps }: Exchange,
  proposals: readonly Call[],
): Step | undefined {
  const logged = new Set(steps.flatMap(({ callIds }) => callIds));
  const calls = proposals.filter(({ id }) => !logged.has(id));
  if (calls.length === 0) return undefined;
  const parts = calls.map(({ id, tool, arguments: given }) =>
    placeOf(kernel, { id, name: tool, arguments: given }, id),
  );
  const content = calls.map(({ id, tool, arguments: input }) => {
    const toolName = kernel.tools.get(tool)?.wireName ?? historyName(tool);
    return { type: "tool-call", toolCallId: id, toolName, input };
  });
  return { parts, messages: [{ role: "assistant", content }], callIds: calls.map(({ id }) => id) };
}

/** The calls of the last step whose results the model has yet to be given. */
export function unansweredIn(steps: readonly Step[]): { id: string; name: string; callId: string }[] {
  const last = steps.at(-1);
  if (!last || last.outputs) return [];
  return last.parts.filter(isCallPlace).flatMap(({ id, name, callId }) => (callId ? { id, name, callId } : []));
}
