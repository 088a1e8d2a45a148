import { randomUUID } from "node:crypto";
import { sha256 } from "./digest.ts";

/**
 * One link in the audit chain of a call, or of another subject such as a tool definition.
 * `hash` covers a salted digest of the payload, so the payload and salt can be erased and the chain still verifies.
 */
export interface AuditEvent {
  /** The call's id, or the other subject's. */
  chain: string;
  /** Counts from 0 in its chain. */
  index: number;
  type: string;
  at: number;
  /** Whose payload it is: `ownerOf(principal)`, or empty. */
  owner: string;
  /** JSON text. Null, with `salt`, once erased. */
  payload: string | null;
  salt: string | null;
  digest: string;
  /** The hash of the event before it in its chain, or empty. */
  previous: string;
  hash: string;
}

export interface ChainHead {
  count: number;
  head: string;
}

export const emptyChain: ChainHead = { count: 0, head: "" };

export function payloadDigest(salt: string, payload: string): string {
  return sha256(salt + payload);
}

export function eventHash(event: Omit<AuditEvent, "hash" | "payload" | "salt">): string {
  const { chain, index, type, at, owner, digest, previous } = event;
  return sha256(`1\n${chain}\n${index}\n${type}\n${at}\n${owner}\n${digest}\n${previous}`);
}

export function nextEvent(
  subject: { id: string; owner: string; audit: ChainHead },
  type: string,
  at: number,
  details: object,
): AuditEvent {
  const payload = JSON.stringify(details);
  const salt = randomUUID();
  const event: AuditEvent = {
    chain: subject.id,
    index: subject.audit.count,
    type,
    at,
    owner: subject.owner,
    payload,
    salt,
    digest: payloadDigest(salt, payload),
    previous: subject.audit.head,
    hash: "",
  };
  event.hash = eventHash(event);
  return event;
}
