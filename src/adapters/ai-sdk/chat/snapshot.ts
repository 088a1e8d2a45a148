import { nameOf } from "../../../core/model/digest.ts";
import { openStates } from "../../../core/model/states.ts";
import type { Wire } from "../../../providers/reading.ts";
import { finalCall } from "../../waiting.ts";
import { type Conversation, callsIn, type Speaker } from "./conversation.ts";
import type { UserMessage } from "./log.ts";
import { partsOf } from "./tool-parts.ts";
import type { ChatSnapshot } from "./wire.ts";

export function replyIdOf(exchangeId: string): string {
  return `reply-${exchangeId}`;
}

function shownMessage({ id, text, files }: UserMessage): Wire {
  const attached = files.map(({ mediaType, name, data }) => ({
    type: "file",
    mediaType,
    filename: name,
    url: `data:${mediaType};base64,${data}`,
  }));
  return { id, role: "user", parts: text === "" ? attached : [...attached, { type: "text", text }] };
}

/** The conversation as it stands, or nothing if it is still at `known`. That takes a few small reads, however long it is. */
export async function snapshotOf(
  conversation: Conversation,
  speaker: Speaker,
  known: string | undefined,
): Promise<ChatSnapshot<Wire> | undefined> {
  const { kernel, log } = conversation;
  // The version is read first, so a change that the messages miss is found by the next look.
  const open = await callsIn(conversation, { states: openStates });
  // These include repeats, whose outcomes are those of calls that may be in other conversations.
  const unreported = await callsIn(conversation, { unreported: true });
  const finals = await Promise.all(unreported.map(({ id }) => finalCall(kernel, id)));
  const versions = [...open, ...finals].map((call) => [call?.id, call?.version]);
  const version = nameOf(JSON.stringify([await log.state(), await speaker.version(), versions]));
  if (version === known) return undefined;

  const exchanges = await log.read();
  const answers = await speaker.answersTo(exchanges);
  const messages: Wire[] = [];
  for (const [position, { id, message }] of exchanges.entries()) {
    const { steps = [], error } = answers[position] ?? {};
    messages.push(shownMessage(message));
    if (steps.length === 0 && error === undefined) continue;
    const parts = await partsOf(conversation, { steps });
    messages.push({ id: replyIdOf(id), role: "assistant", parts, ...(error !== undefined && { metadata: { error } }) });
  }
  const { isAnswering = false, resumes = false } = answers.at(-1) ?? {};
  const hasOpenCalls = [...open, ...finals].some((call) => call && openStates.includes(call.state));
  return { version, messages, isAnswering, resumes, hasOpenCalls };
}
