import { ensureConfig } from "@langchain/core/runnables";
import { isRecord } from "../../core/model/json.ts";
import { recordsOf, type Wire } from "../../providers/reading.ts";

/** Does for a streamed message what LangChain does for every other. */
function addGenerationInfo({ generations }: Wire): void {
  for (const { message, generationInfo } of recordsOf(generations?.flat())) {
    if (isRecord(message)) message.response_metadata = { ...generationInfo, ...(message.response_metadata as Wire) };
  }
}

/**
 * While a graph streams messages or events, LangChain gives the finish reason only to callbacks, and a cut or filtered
 * response would pass as whole. This listens on the graph's step, and puts the reason into the message that `ask` gets.
 */
export async function keepingFinishReason<Reply>(ask: () => Reply): Promise<Awaited<Reply>> {
  const { callbacks }: Wire = ensureConfig();
  const handler = { name: "countersign_finish_reason", awaitHandlers: true, handleLLMEnd: addGenerationInfo };
  callbacks?.addHandler?.(handler, true);
  try {
    return await ask();
  } finally {
    callbacks?.removeHandler?.(handler);
  }
}
