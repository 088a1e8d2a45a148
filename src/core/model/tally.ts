import type { Call } from "./call.ts";
import type { ErrorCode } from "./errors.ts";
import type { JournalBodies } from "./journal.ts";
import { type CallState, isOpen } from "./states.ts";
import type { Write } from "./store.ts";

/** A call came into being or changed its state. It counts in the period of `at`, its creation. */
export interface CallTally {
  at: number;
  tenant: string;
  /** Empty for a name that a model made up, so that such names cannot swell the figures. */
  tool: string;
  variant?: string;
  from?: CallState;
  to: CallState;
  code?: ErrorCode;
  /** From its first attempt's start to its last one's end. */
  latencyMs?: number;
  approvalMs?: number;
}

/** A model's response had a price. */
export interface CostTally {
  at: number;
  stream: string;
  turnKey?: string;
  response: string;
  cost: number;
}

/** What a write adds to the figures. It waits beside the unsealed links, so that writers share no counter. */
export type Tally = CallTally | CostTally;

function tallyOfCall(call: Call, from: CallState | undefined): CallTally {
  const { createdAt: at, tenant, variant, state: to, approval, attempts } = call;
  const tally: CallTally = { at, tenant, tool: call.effect ? call.tool : "", variant, from, to };
  if (from === "held" && approval?.decidedAt !== undefined)
    tally.approvalMs = approval.decidedAt - approval.requestedAt;
  if (isOpen(to)) return tally;
  tally.code = call.error?.code;
  const [first] = attempts;
  const endedAt = attempts.at(-1)?.endedAt;
  if (first && endedAt !== undefined && from !== "failed") tally.latencyMs = endedAt - first.startedAt;
  return tally;
}

export function tallyOf(write: Write): Tally | undefined {
  if (write.type === "call") {
    const { call, from = call.state } = write;
    if (call.version === 1) return tallyOfCall(call, undefined);
    return from === call.state ? undefined : tallyOfCall(call, from);
  }
  if (write.type !== "append" || write.entry.kind !== "response") return undefined;
  const { at, stream, turn: turnKey, body } = write.entry;
  const { key: response, usage } = body as JournalBodies["response"];
  return usage?.cost === undefined ? undefined : { at, stream, turnKey, response, cost: usage.cost };
}
