// The AI SDK and OpenAI Agents answer their own "no" without asking any tool, in words that know nothing of the ledger.
import type { Outcome } from "../core/model/outcome.ts";
import { say } from "../core/model/text/phrase.ts";
import { argumentsObject } from "../providers/reading.ts";
import type { Answer } from "./relay.ts";

/** What the ledger records of a "no" that came with no words. */
export const defaultDenial = "Declined in the application.";

/** Whether a result's text is an outcome as the runtime words it. */
export function isLedgerText(text: unknown): boolean {
  return argumentsObject(text)?.notice !== undefined;
}

function isBareDenial(outcome: Outcome, words: string): boolean {
  const messages = [words, undefined].flatMap((reason) => [say("rejected", { reason }), say("cancelled", { reason })]);
  return outcome.status === "failed" && messages.some(({ message }) => message === outcome.error.message);
}

/**
 * What the model is to read in place of the framework's `words`, where the ledger knows more: that the call ran, failed
 * or expired, or why a person rejected it.
 */
export function textForDenial({ outcome, result }: Answer, words: string | undefined): string | undefined {
  if (isBareDenial(outcome, words ?? defaultDenial)) return undefined;
  if (outcome.status !== "failed" || !words || outcome.error.message.includes(words)) return result.text;
  return JSON.stringify({ ...JSON.parse(result.text), applicationSaid: words });
}
