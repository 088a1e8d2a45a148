import { modelError } from "../errors.ts";
import { type Events, recordsOf, textOf, type Wire, wrongFormat } from "../reading.ts";

interface StreamedItem {
  item: Wire;
  isDone: boolean;
  /** Its arguments or text so far. */
  pieces: string;
}

/** An item whose `output_item.done` never came. Only a call and a message are worth sending back. */
function unfinished({ item, pieces }: StreamedItem): Wire | undefined {
  if (item.type === "function_call") return { ...item, arguments: pieces || item.arguments, status: "incomplete" };
  if (item.type !== "message" || pieces === "") return undefined;
  return { ...item, status: "incomplete", content: [{ type: "output_text", text: pieces, annotations: [] }] };
}

/** `output_item.done` is preferred to the closing event's copy, since it has the final `encrypted_content`. */
function outputOf(items: Map<unknown, StreamedItem>, closing: Wire[]): Wire[] {
  const streamed = [...items.values()];
  if (closing.length > streamed.length) {
    const done = new Map(streamed.filter(({ isDone, item }) => isDone && item.id).map(({ item }) => [item.id, item]));
    return closing.map((item) => done.get(item.id) ?? item);
  }
  return streamed.flatMap((entry, position) => {
    if (entry.isDone) return entry.item;
    return (closing.length === streamed.length ? closing[position] : unfinished(entry)) ?? [];
  });
}

/** Builds the response that a stream of events spells. If it ends early, its `status` is "incomplete". */
export async function assembleResponse(events: Events<Wire>, onText?: (delta: string) => void): Promise<Wire> {
  const items = new Map<unknown, StreamedItem>();
  const output: Wire[] = [];
  let response: Wire = { status: "incomplete" };
  for await (const event of events) {
    if (event?.choices || event?.type === "message_start" || typeof event !== "object") {
      throw wrongFormat("openaiResponses", "a response", event);
    }
    const place = event.output_index ?? event.item_id ?? event.item?.id;
    const entry = items.get(place);
    switch (event.type) {
      case "error":
        throw modelError(event.error ?? event);
      case "response.failed":
        throw modelError(event.response?.error ?? {});
      case "response.created":
        // A proxy that starts again abandons what it had begun.
        items.clear();
        response = { ...event.response, status: "incomplete" };
        break;
      case "response.output_item.added":
      case "response.output_item.done":
        items.set(place, { item: event.item ?? {}, isDone: event.type.endsWith("done"), pieces: "" });
        break;
      case "response.output_text.delta":
        onText?.(textOf(event.delta));
        if (entry) entry.pieces += textOf(event.delta);
        break;
      case "response.function_call_arguments.delta":
        if (entry) entry.pieces += textOf(event.delta);
        break;
      case "response.function_call_arguments.done":
        if (entry) entry.pieces = textOf(event.arguments);
        break;
      case "response.completed":
      case "response.incomplete": {
        const wasCut = event.type === "response.incomplete" || event.response?.status === "incomplete";
        response = { ...response, ...event.response, status: wasCut ? "incomplete" : "completed" };
        output.push(...outputOf(items, recordsOf(event.response?.output)));
        items.clear();
        break;
      }
    }
  }
  return { ...response, output: [...output, ...outputOf(items, [])] };
}
