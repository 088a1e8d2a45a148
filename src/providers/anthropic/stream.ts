import { modelError } from "../errors.ts";
import { type Events, recordsOf, textOf, type Wire, wrongFormat } from "../reading.ts";

function addDelta(block: Wire, delta: Wire): void {
  switch (delta.type) {
    case "text_delta":
      block.text = textOf(block.text) + textOf(delta.text);
      break;
    case "thinking_delta":
      block.thinking = textOf(block.thinking) + textOf(delta.thinking);
      break;
    case "signature_delta":
      block.signature = textOf(block.signature) + textOf(delta.signature);
      break;
    case "input_json_delta":
      if (delta.partial_json) block.input = textOf(block.input) + textOf(delta.partial_json);
      break;
    case "citations_delta":
      block.citations = [...(block.citations ?? []), delta.citation];
      break;
    default: {
      const { type, ...fields } = delta;
      Object.assign(block, fields);
    }
  }
}

/**
 * Builds the message that a stream of events spells. A streamed `input` stays JSON text, so that nothing completes or
 * rounds it. If the stream ends early, `stop_reason` is "interrupted".
 */
export async function assembleMessage(events: Events<Wire>, onText?: (delta: string) => void): Promise<Wire> {
  const content: Wire[] = [];
  const open = new Map<unknown, Wire>();
  let message: Wire = {};
  let finishedBlocks = 0;
  for await (const event of events) {
    if (event?.choices || event?.type === "response.created" || typeof event !== "object") {
      throw wrongFormat("anthropicMessages", "a message", event);
    }
    switch (event.type) {
      case "error":
        throw modelError(event.error ?? {});
      case "message_start":
        // A proxy that starts again abandons what it had begun.
        content.length = finishedBlocks;
        open.clear();
        message = { ...event.message };
        // A message may come whole in this event. Otherwise its content is skipped: the client's helper adds to it.
        if (message.stop_reason) content.push(...recordsOf(message.content));
        break;
      case "content_block_start": {
        const block = { ...event.content_block };
        open.set(event.index, block);
        content.push(block);
        if (block.type === "text" && block.text) onText?.(block.text);
        break;
      }
      case "content_block_delta":
        addDelta(open.get(event.index) ?? {}, event.delta ?? {});
        if (event.delta?.type === "text_delta") onText?.(textOf(event.delta.text));
        break;
      case "message_delta": {
        const counts = Object.entries(event.usage ?? {}).filter(([, count]) => count !== null);
        message = { ...message, ...event.delta, usage: { ...message.usage, ...Object.fromEntries(counts) } };
        break;
      }
      case "message_stop":
        finishedBlocks = content.length;
        break;
    }
  }
  return { ...message, content, stop_reason: message.stop_reason ?? "interrupted" };
}
