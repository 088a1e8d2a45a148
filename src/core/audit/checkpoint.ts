import { createHmac, timingSafeEqual } from "node:crypto";
import { sha256 } from "../model/digest.ts";

/** One event, by its place and hash. The hash covers every earlier event in that chain. */
export type Link = [chain: string, index: number, hash: string];

/** What a checkpoint attests. Retention and erasure sign what they remove, so that tampering cannot pass for them. */
export type Statement =
  | { type: "sealed"; links: Link[] }
  | { type: "purged"; chains: string[] }
  | { type: "erased"; by: string; chains: [chain: string, count: number][] };

/** One signed link in the store's single chain of checkpoints. */
export interface Checkpoint {
  /** Counts from 1. */
  number: number;
  at: number;
  /** How many sealed events the store holds after it. */
  events: number;
  /** A `Statement`, as JSON text. */
  statement: string;
  /** The hash of the checkpoint before it, or empty. */
  previous: string;
  /** Its signer verified the checkpoint before it. This is what lets an old secret be retired. */
  vouches: boolean;
  signature: string;
  hash: string;
}

type Unsigned = Omit<Checkpoint, "signature" | "hash">;

function signedText({ number, at, events, statement, previous, vouches }: Unsigned): string {
  return `countersign checkpoint 1\n${number}\n${at}\n${events}\n${sha256(statement)}\n${previous}\n${vouches}`;
}

function sign(secret: string, text: string): string {
  return createHmac("sha256", secret).update(text).digest("base64url");
}

export function checkpointHash(checkpoint: Omit<Checkpoint, "hash">): string {
  return sha256(`${signedText(checkpoint)}\n${checkpoint.signature}`);
}

export function isSignedBy(checkpoint: Checkpoint, secrets: readonly string[]): boolean {
  const text = signedText(checkpoint);
  const given = Buffer.from(sha256(checkpoint.signature));
  return secrets.some((secret) => timingSafeEqual(Buffer.from(sha256(sign(secret, text))), given));
}

export function nextCheckpoint(
  last: Checkpoint | undefined,
  statement: Statement,
  addedEvents: number,
  secrets: readonly string[],
  at: number,
): Checkpoint {
  const [secret] = secrets;
  if (!secret) throw new TypeError("A secret is needed to sign an audit checkpoint.");
  const unsigned: Unsigned = {
    number: (last?.number ?? 0) + 1,
    at,
    events: (last?.events ?? 0) + addedEvents,
    statement: JSON.stringify(statement),
    previous: last?.hash ?? "",
    vouches: !last || (isSignedBy(last, secrets) && checkpointHash(last) === last.hash),
  };
  const signed = { ...unsigned, signature: sign(secret, signedText(unsigned)) };
  return { ...signed, hash: checkpointHash(signed) };
}
