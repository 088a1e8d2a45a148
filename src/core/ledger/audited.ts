import { type ChainHead, nextEvent } from "../model/audit-event.ts";
import type { Write } from "../model/store.ts";

/** Adds an event to the chain of a subject that is no call. No erasure reaches it, so `details` must hold no payload. */
export function audited(
  subject: { id: string; audit: ChainHead },
  type: string,
  at: number,
  details: object,
): { audit: ChainHead; write: Write } {
  const event = nextEvent({ id: subject.id, owner: "", audit: subject.audit }, type, at, details);
  return { audit: { count: event.index + 1, head: event.hash }, write: { type: "event", event } };
}
