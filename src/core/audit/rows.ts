import type { CallEventDetails } from "../model/audit-details.ts";
import { type AuditEvent, payloadDigest } from "../model/audit-event.ts";
import type { Call } from "../model/call.ts";
import { sha256 } from "../model/digest.ts";
import { isRecord, type Json } from "../model/json.ts";
import type { Store } from "../model/store.ts";
import { redactArguments } from "../results/redact.ts";
import { redacted } from "../results/secrets.ts";

export type RowField = "history" | "state" | "tool" | "requester" | "arguments" | "result" | "signatures";

/** The log holds arguments without their secrets, by the rules of its day, so what it left out matches anything. */
function fitsLogged(logged: Json | undefined, stored: Json | undefined): boolean {
  if (typeof logged === "string" && logged.includes(redacted)) return true;
  if (typeof logged !== "object" || typeof stored !== "object" || !logged || !stored) return logged === stored;
  if (isRecord(logged) !== isRecord(stored)) return false;
  const [fields, others] = [Object.entries(logged), Object.entries(stored)];
  return (
    fields.length === others.length &&
    fields.every(
      ([name, value], place) => fitsLogged(name, others[place]?.[0]) && fitsLogged(value, others[place]?.[1]),
    )
  );
}

function mismatchIn(call: Call, events: readonly AuditEvent[]): RowField | undefined {
  if (events.length !== call.audit.count || events.at(-1)?.hash !== call.audit.head) return "history";
  // Erasure leaves nothing to compare. That it was lawful is for the checkpoints to show.
  if (events.some(({ payload }) => payload === null)) return undefined;
  // An edited payload may not be JSON any more.
  if (events.some(({ salt, payload, digest }) => payloadDigest(salt ?? "", payload ?? "") !== digest)) return "history";
  const details = events.map(({ payload }): Partial<CallEventDetails> => JSON.parse(payload as string));
  if (details.at(-1)?.state !== call.state) return "state";
  const { proposal } = details[0] ?? {};
  if (!proposal) return undefined;
  if (proposal.tool !== call.tool) return "tool";
  if (proposal.principal !== call.principal || proposal.delegate !== call.delegate) return "requester";
  const wasAmended = details.slice(1).some(({ policy }) => policy?.some(({ decision }) => decision === "amend"));
  const fits = fitsLogged(proposal.arguments, call.arguments) || fitsLogged(proposal.arguments, redactArguments(call));
  if (!fits && !wasAmended) return "arguments";
  const signers = details.filter((_, place) => /^(?:signed|approved)$/.test(events[place]?.type ?? ""));
  if (call.approval?.signatures.some(({ by }) => !signers.some((each) => each.by === by))) return "signatures";
  const successes = details.filter(({ state }) => state === "succeeded");
  // A result that was cut has the digest of its whole text, which is kept apart.
  if (call.truncated || !successes[0]?.digest) return undefined;
  const digest = sha256(JSON.stringify(call.output ?? null));
  return successes.some((each) => each.digest === digest) ? undefined : "result";
}

/**
 * What a call's stored row says that its own audit chain does not. A row and its events commit together, but are read
 * apart, so a difference counts only if it is still there between two readings of an unchanged row.
 */
export async function rowMismatchOf(
  store: Store,
  id: string,
  seen: { call: Call | undefined; events: readonly AuditEvent[] },
): Promise<RowField | undefined> {
  if (seen.call && !mismatchIn(seen.call, seen.events)) return undefined;
  const [before] = await store.calls([id]);
  const events = await store.events(id);
  const [call] = await store.calls([id]);
  if (call?.version !== before?.version) return undefined;
  if (!call) return (await store.events(id)).length > 0 ? "history" : undefined;
  return mismatchIn(call, events);
}
