import { randomBytes } from "node:crypto";
import type { Kernel } from "../../core/kernel.ts";
import { sha256 } from "../../core/model/digest.ts";
import type { Store, StoredRecord } from "../../core/model/store.ts";
import { saveRecords } from "../../core/model/store.ts";
import { parseSettings, webAddress } from "../http/settings.ts";

/** A console session or a one-time link. The store has only the hash of its token, and any node can check it. */
export interface Ticket {
  principal: string;
  expiresAt: number;
  signedInAt?: number;
  /** The provider that the person signed in at, or null for none. Version 0.1.0 did not store it. */
  issuer?: string | null;
}

const kinds = ["session", "sign-in-link"] as const;
type TicketKind = (typeof kinds)[number];

const linkLifeMs = 15 * 60_000;

export async function issueTicket(store: Store, kind: TicketKind, ticket: Ticket): Promise<string> {
  const token = randomBytes(32).toString("base64url");
  await saveRecords(store, [
    { type: "record", record: { kind, id: sha256(token), version: 1, dueAt: ticket.expiresAt, body: ticket } },
  ]);
  return token;
}

export async function readTicket(
  store: Store,
  kind: TicketKind,
  token: string,
  now: number,
): Promise<Ticket | undefined> {
  const ticket = (await store.record<Ticket>(kind, sha256(token)))?.body;
  return ticket && ticket.expiresAt > now ? ticket : undefined;
}

/** Of several who present a token at once, only one gets its ticket. */
export async function spendTicket(
  store: Store,
  kind: TicketKind,
  token: string,
  now: number,
): Promise<Ticket | undefined> {
  const ticket = await readTicket(store, kind, token, now);
  return ticket && (await saveRecords(store, [{ type: "delete", kind, id: sha256(token), version: 1 }]))
    ? ticket
    : undefined;
}

export function sweepTickets(kernel: Kernel): void {
  for (const kind of kinds) {
    kernel.onDue(kind, async ({ id, version }: StoredRecord) => {
      await kernel.save([{ type: "delete", kind, id, version }]);
    });
  }
}

export async function issueSignInLink(
  store: Store,
  link: { url: string; principal: string; now: number; next?: string },
): Promise<string> {
  parseSettings("link", webAddress, link.url);
  const token = await issueTicket(store, "sign-in-link", {
    principal: link.principal,
    expiresAt: link.now + linkLifeMs,
  });
  const query = new URLSearchParams({ token, ...(link.next && { next: link.next }) });
  return `${link.url.replace(/\/+$/, "")}/auth/link?${query}`;
}
