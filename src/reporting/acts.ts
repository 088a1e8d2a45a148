import type { CallEventDetails } from "../core/model/audit-details.ts";
import { type AuditEvent, payloadDigest } from "../core/model/audit-event.ts";

const actTypes = ["rejected", "cancelled", "edited", "resolved", "compensation"] as const;

/** What a person did to a call, apart from signing it. `answer` is the action that an operator chose. */
export interface Act extends Pick<CallEventDetails, "for" | "reason" | "answer"> {
  type: (typeof actTypes)[number];
  at: string;
  by: string;
}

/** Oldest first. An event whose payload was erased or edited names nobody. */
export function actsIn(events: readonly AuditEvent[]): Act[] {
  return events.flatMap(({ type: given, at, payload, salt, digest }) => {
    const type = actTypes.find((each) => each === given);
    if (!type || payload === null || payloadDigest(salt ?? "", payload) !== digest) return [];
    const { by, for: absent, reason, answer }: CallEventDetails = JSON.parse(payload);
    return by === undefined ? [] : { type, at: new Date(at).toISOString(), by, for: absent, reason, answer };
  });
}
