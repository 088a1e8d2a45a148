import { createHmac, timingSafeEqual } from "node:crypto";
import type { Checkpoint, Statement } from "../model/checkpoint.ts";
import { sha256 } from "../model/digest.ts";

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
