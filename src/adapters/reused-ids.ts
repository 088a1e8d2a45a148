// OpenAI Agents fails when a call id comes twice in a run, and Kimi uses `functions.refund:0` in every response and must
// read its own ids back. So the framework and the ledger get a numbered id, and the provider gets it without the number.
import type { Wire } from "../providers/reading.ts";

export function unusedId(id: string, takenIds: readonly string[]): string {
  let unused = id;
  for (let count = 1; takenIds.includes(unused); count++) unused = `${id}_reused_${count}`;
  return unused;
}

export function withProviderId(item: Wire): Wire {
  return typeof item.callId === "string" ? { ...item, callId: item.callId.replace(/_reused_\d+$/, "") } : item;
}
