import { isCallerKey } from "../ledger/claims.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Call } from "../model/call.ts";
import { attemptsThatMayHaveLanded, isAwaitingCompletion } from "../model/call.ts";
import { type Refusal, refuse } from "../model/errors.ts";
import { isOpen } from "../model/states.ts";
import type { Claim, StoredCall } from "../model/store.ts";
import { say } from "../model/text/phrase.ts";

/** What a business key or a caller's key makes of a proposal. */
export type KeyFinding = { kind: "join"; call: Call } | { kind: "conflict"; refusal: Refusal };

export function isIdentical(call: Call, other: Call): boolean {
  return other.intents?.some((intent) => call.intents?.includes(intent)) ?? false;
}

/** Whether the call has had, or may have, an effect that was not undone. If not, its keys are free. */
export async function stands(ledger: Ledger, call: Call): Promise<boolean> {
  if (call.state === "failed") return isAwaitingCompletion(call);
  if (call.state !== "succeeded") return isOpen(call.state) || call.state === "errored";
  const { compensation } = call;
  if (compensation?.state !== "open") return compensation?.state !== "succeeded";
  return (await ledger.finalOf(compensation.callId))?.state !== "succeeded";
}

/** An undo takes over the key of a change that came before its original, since the original has superseded that. */
async function isSuperseded(ledger: Ledger, holder: StoredCall, { undoes }: Call): Promise<boolean> {
  if (undoes === undefined || holder.state !== "succeeded") return false;
  const original = await ledger.get(undoes);
  // A change that was in doubt may have taken effect at any time since it was proposed.
  const wasPrompt = original && attemptsThatMayHaveLanded(original).every(({ end }) => end === "succeeded");
  const tookEffectAfter = (wasPrompt ? original.order.settled : original?.order.proposed) ?? 0;
  return holder.id === undoes || (holder.order.settled ?? 0) < tookEffectAfter;
}

async function byKey(ledger: Ledger, call: Call, claim: Claim): Promise<KeyFinding | undefined> {
  const isCallers = isCallerKey(claim.name);
  const conflict = (why: "key_forgotten" | "key_undid_another" | "key_taken"): KeyFinding => ({
    kind: "conflict",
    refusal: refuse("CONFLICT", say(why, { isCallers })),
  });
  if (!claim.call) return conflict("key_forgotten");
  const holder = await ledger.final(claim.call);
  if (holder.id === call.id || holder.id === call.edit?.of || !(await stands(ledger, holder))) return undefined;
  if (!isCallers && (await isSuperseded(ledger, holder, call))) return undefined;
  // An edit that changed the business key has freed the old one.
  if (holder.id !== claim.callId && !isCallers && !holder.keys?.includes(claim.name)) return undefined;
  if (holder.undoes && call.undoes && holder.undoes !== call.undoes) return conflict("key_undid_another");
  if (holder.owner === call.owner && isIdentical(call, holder)) return { kind: "join", call: holder };
  return conflict("key_taken");
}

/** Undefined if every key of the call is free. */
export async function judgeKeys(ledger: Ledger, call: Call, claims: readonly Claim[]): Promise<KeyFinding | undefined> {
  let found: KeyFinding | undefined;
  for (const claim of claims) {
    const finding = call.keys?.includes(claim.name) ? await byKey(ledger, call, claim) : undefined;
    if (finding?.kind === "conflict") return finding;
    found = finding ?? found;
  }
  return found;
}
