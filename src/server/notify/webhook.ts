import { createHmac, timingSafeEqual } from "node:crypto";
import type { AwaitingReason } from "../../core/model/approval-rule.ts";
import type { Preview } from "../../core/model/outcome.ts";

/** With neither `role` nor `people`, it is the requester. An `escalated` entry may sign in place of the one before it. */
export type Signers = { role?: string; people?: readonly string[]; count: number; escalated?: true }[];

/** The body of a "webhook" channel's delivery. Times are ISO 8601. */
export interface WebhookEvent {
  type: "approval.requested" | "attention.needed";
  timestamp: string;
  data: {
    callId: string;
    tool: string;
    requester: string;
    tenant?: string;
    /** The console's page for it. It holds no credential: whoever follows it must sign in. */
    url: string;
    approval?: {
      id: string;
      expiresAt: string;
      /** All who must sign, and those of them who may now. */
      requirements: Signers;
      awaiting: Signers;
      why: AwaitingReason;
      /** In a chain, the step that waits and how many there are. */
      step?: number;
      steps?: number;
    };
    attention?: "unknown" | "compensation_failed" | "late_result";
    /** Only on a channel with `details`. */
    preview?: Pick<Preview, "arguments" | "details">;
  };
}

const toleranceSeconds = 300;

const prefix = "whsec_";

/** Standard Webhooks' secret is base64, and its prefix is optional. */
export function isStandardSecret(secret: string): boolean {
  return secret.startsWith(prefix) || /^[A-Za-z0-9+/]+={0,2}$/.test(secret.trim());
}

/**
 * Any other text is its own key, which the reference library calls a raw secret. Decoding skips what is not base64,
 * so a placeholder after the prefix can give an empty key, with which anyone can sign.
 */
export function keyOf(secret: string): Buffer {
  if (!isStandardSecret(secret)) return Buffer.from(secret);
  return Buffer.from(secret.startsWith(prefix) ? secret.slice(prefix.length) : secret, "base64");
}

function signatureOf(secret: string, id: string, timestamp: string, body: string | Uint8Array): string {
  return `v1,${createHmac("sha256", keyOf(secret)).update(`${id}.${timestamp}.`).update(body).digest("base64")}`;
}

/** The headers of Standard Webhooks. `id` is the same for each try at one delivery. */
export function signedHeaders(secret: string, id: string, now: number, body: string): Record<string, string> {
  const timestamp = `${Math.floor(now / 1000)}`;
  return {
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    "webhook-signature": signatureOf(secret, id, timestamp, body),
  };
}

/** Gives a delivery's event. Throws unless `secret` signed this very body within five minutes of now. */
export function verifyWebhook(
  secret: string,
  body: string | Uint8Array,
  headers: Headers | Record<string, string | string[] | undefined>,
): WebhookEvent {
  const header = (name: string): string => `${(headers instanceof Headers ? headers.get(name) : headers[name]) ?? ""}`;
  const timestamp = header("webhook-timestamp");
  const expected = Buffer.from(signatureOf(secret, header("webhook-id"), timestamp, body));
  const given = header("webhook-signature")
    .split(" ")
    .map((signature) => Buffer.from(signature));
  if (
    keyOf(secret).length === 0 ||
    !given.some((signature) => signature.length === expected.length && timingSafeEqual(signature, expected))
  ) {
    throw new Error("The webhook's signature is wrong. Check the secret, and pass the body exactly as it arrived.");
  }
  if (!(Math.abs(Date.now() / 1000 - Number(timestamp)) <= toleranceSeconds)) {
    throw new Error("The webhook was signed more than five minutes from now. It is a replay, or a clock is wrong.");
  }
  return JSON.parse(Buffer.from(body).toString());
}
