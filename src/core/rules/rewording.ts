import type { Ledger } from "../ledger/ledger.ts";
import { type Call, isInDoubt, sharesUpstream } from "../model/call.ts";
import type { Note } from "../model/outcome.ts";
import { say } from "../model/text/phrase.ts";
import { fieldsOf } from "../results/fields.ts";
import type { Candidate } from "../tools/candidate.ts";

/** How long a success that its requester has not heard of still guards against a reworded copy. */
const guardMs = 10 * 60 * 1000;
const mostDoubts = 20;

function numbersIn({ arguments: args }: Call): string {
  const numbers = fieldsOf(args).filter(({ kind, text }) => kind !== "key" && /^-?\d+(\.\d+)?$/.test(text));
  return String(numbers.map(({ text }) => Number(text)).sort());
}

/** Changes to one record take turns, and a second is often meant. It is suspect only if it carries the same numbers. */
function mayReword(call: Call, other: Call): boolean {
  if (other.id === call.id || other.id === call.undoes || !sharesUpstream(other, call)) return false;
  if (call.resource === undefined) return true;
  return other.resource === call.resource && numbersIn(call) !== "" && numbersIn(call) === numbersIn(other);
}

/**
 * The principal's calls that this one may be a rewording of: those to the same tool whose outcome they cannot be sure
 * of. A business key tells two operations apart by itself.
 */
export async function doubtsAbout(ledger: Ledger, call: Call, candidate: Candidate, now: number): Promise<Call[]> {
  if (!candidate.tool.isChange || candidate.businessKey) return [];
  const { owner, tool } = call;
  const found = await ledger.store.findCalls({ owner, tool, inDoubt: true, order: "newest", limit: mostDoubts });
  const current = found.filter((other) => isInDoubt(other) && now - (other.settledAt ?? now) < guardMs);
  // A queued call was proposed without knowing how these would end, even if the requester has heard since.
  const whenProposed = call.doubts?.filter((id) => current.every((other) => other.id !== id)) ?? [];
  const since = (await ledger.store.calls(whenProposed)).filter(({ state }) => state === "succeeded");
  return [...current, ...since].filter((other) => mayReword(call, other));
}

export function doubtNote({ id, tool, state }: Call): Note {
  return {
    kind: "unknown_call",
    ...say(state === "succeeded" ? "earlier_landed" : "earlier_unknown", { tool }),
    callId: id,
  };
}

/** The doubts that the call's approvers were not warned of. */
export function unshownDoubts({ approval }: Call, doubts: readonly Call[]): Call[] {
  const notes = approval?.preview.notes ?? [];
  // With a full list of warnings, one more would tell them nothing new.
  if (notes.filter(({ kind }) => kind === "unknown_call").length >= mostDoubts) return [];
  return doubts.filter(({ id }) => notes.every(({ kind, callId }) => callId !== id || kind === "recent_success"));
}
