import type { Kernel } from "../../core/kernel.ts";
import { nameOf } from "../../core/model/digest.ts";
import type { StoredRecord } from "../../core/model/store.ts";
import type { Log } from "../http/options.ts";
import type { ConsoleUrl } from "../notify/notice.ts";
import type { Member } from "./reader.ts";
import type { ChatService } from "./service.ts";
import type { AppSettings } from "./settings.ts";

/** A chat app under one config. */
export interface App {
  kernel: Kernel;
  settings: AppSettings;
  name: string;
  /** The kind of record that its desks are stored as. */
  kind: string;
  service: ChatService;
  url: ConsoleUrl;
  log: Log;
}

/** A card that is kept up to date. Only a click on one of these counts. */
export interface SentCard {
  message: string;
  callId: string;
  digest: string;
  /** A digest of what it says. */
  shown: string;
  hasApprove: boolean;
  /** The service would not take its preview. */
  isBrief?: boolean;
  /** Updates that have failed in a row, and when to try the next. */
  failures?: number;
  retryAt?: number;
}

/** What one person has been sent. It holds no payload: each card is written from its call. */
export interface Desk {
  /** Oldest first. */
  cards: SentCard[];
  /** The approvals that they have heard of, by digest, each with how many notices it had had by then. */
  told: Record<string, number>;
  sent: number;
  spentUntil: number;
  /** Sends that have failed in a row, and when to try the next. */
  failures: number;
  retryAt: number;
  /** Until then a node is at work on it, or the service has asked for a rest. */
  busyUntil: number;
}

export type DeskRecord = StoredRecord<Desk>;

/** A chat user who is given to another principal starts afresh, so their old cards decide nothing. */
export function deskIdOf({ principal, user }: Member): string {
  return nameOf(principal, user);
}

export async function deskOf({ kernel, kind }: App, member: Member): Promise<DeskRecord> {
  const id = deskIdOf(member);
  const body = { cards: [], told: {}, sent: 0, spentUntil: 0, failures: 0, retryAt: 0, busyUntil: 0 };
  return (await kernel.store.record<Desk>(kind, id)) ?? { kind, id, version: 0, body };
}

/** Gives nothing if another node has written the desk since `record` was read. */
export async function saveDesk(
  { kernel }: App,
  { kind, id, version }: DeskRecord,
  body: Desk,
  dueAt: number | undefined,
): Promise<DeskRecord | undefined> {
  const isInUse = body.cards.length > 0 || dueAt !== undefined;
  const record = { kind, id, version: version + 1, body, dueAt, closedAt: isInUse ? undefined : kernel.clock.now() };
  return (await kernel.save([{ type: "record", record }])) ? record : undefined;
}

export async function desksInUse({ kernel, kind }: App): Promise<DeskRecord[]> {
  const limit = 500;
  const desks: DeskRecord[] = [];
  for (;;) {
    const page = await kernel.store.findRecords<Desk>({ kind, open: true, cursor: desks.at(-1)?.id, limit });
    desks.push(...page);
    if (page.length < limit) return desks;
  }
}
