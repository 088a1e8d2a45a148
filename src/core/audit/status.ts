import type { Store } from "../model/store.ts";
import { pagesOfUnsealed } from "./paging.ts";

export interface AuditStatus {
  events: number;
  unsealed: number;
  checkpoints: number;
  lastSealedAt?: string;
}

/** What the last checkpoint says, and what waits for the next. It verifies nothing. */
export async function auditStatus(store: Store): Promise<AuditStatus> {
  const last = await store.archive.lastCheckpoint();
  let unsealed = 0;
  for await (const page of pagesOfUnsealed(store)) {
    for (const { links } of page) unsealed += links.length;
  }
  return {
    events: (last?.events ?? 0) + unsealed,
    unsealed,
    checkpoints: last?.number ?? 0,
    lastSealedAt: last && new Date(last.at).toISOString(),
  };
}
