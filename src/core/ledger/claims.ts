import type { Call } from "../model/call.ts";
import { nameOf } from "../model/digest.ts";
import type { Claim, Write } from "../model/store.ts";

export function callerKeyOf(owner: string, key: string): string {
  return `c${nameOf(owner, key)}`;
}

export function isCallerKey(claim: string): boolean {
  return claim.startsWith("c");
}

/** The claims by which a repeat finds the call. A caller's key says for itself what is a repeat. */
export function repeatClaimsOf({ intents = [], keys = [] }: Call): string[] {
  return [...(keys.some(isCallerKey) ? [] : intents), ...keys];
}

/** The claims that `draft` needs, less those that it took when it was queued. */
export function claimsWanted(draft: Call, stored: Call): string[] {
  const wanted = [...repeatClaimsOf(draft), ...(draft.resource ? [draft.resource] : [])];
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
