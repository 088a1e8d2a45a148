import type { ChatCall } from "../adapters/ai-sdk/chat/wire.ts";
import { type Language, localize } from "../core/model/text/language.ts";
import { renderMessage } from "../core/model/text/phrase.ts";
import { type Words, words } from "./words.ts";

type State = keyof Words["states"];

export interface Status {
  state: State;
  tone: "good" | "warn" | "bad" | "info";
  text: string;
}

function stateOf({ outcome, can, isAccepted, isUndone }: ChatCall): Pick<Status, "state" | "tone"> {
  switch (outcome.status) {
    case "held":
      return { state: can.decide ? "yours" : "held", tone: "warn" };
    case "pending":
      if (outcome.pausedBy) return { state: "paused", tone: "warn" };
      if (outcome.connect) return { state: "unconnected", tone: "warn" };
      return { state: outcome.waitsFor ? "queued" : isAccepted ? "accepted" : "running", tone: "info" };
    case "unknown":
      return { state: outcome.final ? "errored" : "unknown", tone: "warn" };
    case "succeeded":
      if (isUndone) return { state: "undone", tone: "info" };
      return { state: outcome.replayed ? "replayed" : "succeeded", tone: "good" };
    case "failed":
      return { state: "failed", tone: "bad" };
  }
}

function causeOf({ outcome, names }: ChatCall, language: Language): string | undefined {
  if (outcome.status === "failed") return renderMessage(outcome.error, language, { names });
  if (outcome.status === "unknown") return outcome.answer;
  return outcome.status === "pending" ? outcome.pausedBy?.reason : undefined;
}

/** How a call stands, in the reader's words. Without a `call`, the ledger has not answered yet. */
export function statusOf(call: ChatCall | undefined, language: Language): Status {
  const { states, edited } = words[language];
  if (!call) return { state: "proposed", tone: "info", text: states.proposed };
  const { state, tone } = stateOf(call);
  const editor = call.outcome.edited?.by;
  const edit = editor && edited(localize(call.names?.people?.[editor] ?? editor, language));
  return { state, tone, text: [edit, states[state], causeOf(call, language)].filter(Boolean).join(" ") };
}
