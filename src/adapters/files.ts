import type { ModelResult } from "../core/model/codec.ts";
import { type PartFormat, resultParts } from "../providers/files.ts";
import { argumentsObject, type Wire } from "../providers/reading.ts";
import type { Relay } from "./relay.ts";

/**
 * The message that carries the files of some results, if they have any. It is in the user's role, because some
 * integrations write a file inside a tool's result as base64 text, or drop it.
 */
export function filesMessages(
  results: readonly Pick<ModelResult, "name" | "files">[],
  format: PartFormat<Wire>,
): Wire[] {
  const content = results.flatMap((result) => resultParts(result, format));
  return content.length > 0 ? [{ role: "user", content }] : [];
}

interface HistoryFormat {
  parts: PartFormat<Wire>;
  /** The texts of the tool results that a message holds, or undefined if it is another kind of message. */
  resultsIn(message: Wire): unknown[] | undefined;
  /** Makes the framework's own message of a plain one. */
  message?(plain: Wire): Wire;
}

/**
 * A framework's history with the files added after each group of results. They are read from the ledger for each
 * request, so the framework's stored messages and checkpoints hold only their descriptions.
 */
export async function withResultFiles(history: readonly Wire[], relay: Relay, format: HistoryFormat): Promise<Wire[]> {
  const messages: Wire[] = [];
  let group: Pick<ModelResult, "name" | "files">[] = [];
  const endGroup = (): void => {
    messages.push(...filesMessages(group, format.parts).map((plain) => format.message?.(plain) ?? plain));
    group = [];
  };
  for (const message of history) {
    const texts = format.resultsIn(message);
    if (!texts) endGroup();
    for (const text of texts ?? []) {
      const envelope = typeof text === "string" && text.includes('"filesOf"') ? argumentsObject(text) : undefined;
      if (typeof envelope?.filesOf === "string") {
        group.push({ name: envelope.source, files: await relay.files(envelope.filesOf) });
      }
    }
    messages.push(message);
  }
  endGroup();
  return messages;
}
