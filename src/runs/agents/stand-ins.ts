import { type Codec, type ModelResult, updatesHeading } from "../../core/model/codec.ts";
import type { Outcome } from "../../core/model/outcome.ts";
import { renderOutcome } from "../../core/results/render.ts";
import type { Lease } from "../lease.ts";
import type { History, StandIns } from "./history.ts";
import { restate } from "./restate.ts";

export const whyWithheld = "The model's provider refused the request that held it. Tell the user.";
const restatedBytes = 4000;

function withoutWords(outcome: Outcome): Outcome {
  if (outcome.status === "succeeded") return { ...outcome, withheld: whyWithheld };
  if (outcome.status === "unknown") return { ...outcome, answer: undefined };
  if (outcome.status !== "failed") return outcome;
  return {
    ...outcome,
    error: { ...outcome.error, message: `Its message cannot be shown. ${whyWithheld}`, issues: undefined },
  };
}

/** A result that says how a call ended, and holds nothing that a tool wrote. */
export function statusAlone(outcome: Outcome): Pick<ModelResult, "text" | "isError"> {
  return renderOutcome(withoutWords(outcome), false);
}

/**
 * For the results that the model has not answered yet, messages that say how each call ended and hold nothing that a
 * tool wrote. A provider's content filter may refuse a result, and with it every later request of the conversation.
 */
export async function standInsFor(
  lease: Lease,
  codec: Codec<unknown, never, unknown>,
  history: History,
): Promise<StandIns | undefined> {
  const standIns: StandIns = {};
  const place = history.lastAnswerPlace;
  const [answer, ...unanswered] = history.slice(place, history.length);
  if (answer?.kind !== "answer") return undefined;
  for (const [offset, { kind, body }] of unanswered.entries()) {
    if (kind === "results" && body.outcomes.length > 0) {
      const results = answer.body.reading.proposals.map(
        ({ id, name }, position): ModelResult => ({
          id,
          name,
          ...statusAlone(body.outcomes[position] as Outcome),
        }),
      );
      standIns[place + 1 + offset] = codec.results(results);
    } else if (kind === "updates") {
      const calls = await restate(lease, history, history.length, { mostBytes: restatedBytes, showsOutputs: false });
      const note = `Their report cannot be shown. ${whyWithheld} From the ledger, this conversation's changes:`;
      standIns[place + 1 + offset] = [codec.userMessage([updatesHeading, note, ...calls].join("\n"))];
    }
  }
  return Object.keys(standIns).length > 0 ? standIns : undefined;
}
