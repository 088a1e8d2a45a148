import { isCallerKey } from "../checks/candidate.ts";
import type { Call } from "../model/call.ts";
import type { Claim, Write } from "../model/store.ts";

/** The claims that `draft` needs, less those that it took when it was queued. */
export function claimsWanted(draft: Call, stored: Call): string[] {
  const { intents = [], keys = [], resource } = draft;
  // A caller's key says for itself what is a repeat.
  const wanted = [...(keys.some(isCallerKey) ? [] : intents), ...keys, ...(resource ? [resource] : [])];
  if (stored.version === 0) return wanted;
  const taken = [...(stored.intents ?? []), ...(stored.keys?.filter(isCallerKey) ?? []), stored.resource];
  return wanted.filter((name) => !taken.includes(name));
}

/** Each write conflicts if its claim has moved since `seen` was read. That is what makes admission atomic. */
export function takeClaims(call: Call, names: readonly string[], seen: readonly Claim[]): Write[] {
  return names.map((name) => {
    const previous = seen.find((claim) => claim.name === name)?.callId;
    return { type: "claim", name, callId: call.id, previous };
  });
}

export function sameHolders(before: readonly Claim[], after: readonly Claim[]): boolean {
  const isKept = (claim: Claim): boolean =>
    before.some(({ name, callId }) => name === claim.name && callId === claim.callId);
  return before.length === after.length && after.every(isKept);
}
