import type { Call } from "./call.ts";
import type { ErrorCode } from "./errors.ts";
import type { JournalBodies, Payer } from "./journal.ts";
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
  /** Why it was refused or failed. An expiry or a withdrawal is no refusal. */
  code?: ErrorCode;
  /** The failure that a late success has proved wrong. */
  fromCode?: ErrorCode;
  /** The time that its attempts took, without the waits between them. */
  latencyMs?: number;
  /** From its hold to its last signature. */
  approvalMs?: number;
}

/** A model's response had a price. */
export interface CostTally {
  at: number;
  stream: string;
  turnKey?: string;
  response: string;
  cost: number;
  /** Given where the response is stored before its calls, which otherwise say who pays. */
  payers?: Payer[];
}

/** What a write adds to the figures. It waits beside the unsealed links, so that writers share no counter. */
export type Tally = CallTally | CostTally;

function tallyOfCall(call: Call, from?: CallState, fromCode?: ErrorCode): CallTally {
  const { createdAt: at, tenant, variant, state: to, approval, attempts } = call;
  const tally: CallTally = { at, tenant, tool: call.effect ? call.tool : "", variant, from, to, fromCode };
  if (from === "held" && to === "ready" && approval?.decidedAt !== undefined)
    tally.approvalMs = approval.decidedAt - approval.requestedAt;
  if (isOpen(to)) return tally;
  if (to === "denied" || to === "failed") tally.code = call.error?.code;
  const durations = attempts.flatMap(({ startedAt, endedAt }) => (endedAt === undefined ? [] : endedAt - startedAt));
  if (durations.length > 0 && from !== "failed") tally.latencyMs = durations.reduce((sum, each) => sum + each);
  return tally;
}

export function tallyOf(write: Write): Tally | undefined {
  if (write.type === "call") {
    const { call, from = call.state } = write;
    if (call.version === 1) return tallyOfCall(call);
    return from === call.state ? undefined : tallyOfCall(call, from, write.fromCode);
  }
  if (write.type !== "append") return undefined;
  const { at, kind, stream, turn: turnKey, body } = write.standsFor?.entry ?? write.entry;
  if (kind !== "response") return undefined;
  const { key: response, usage } = body as JournalBodies["response"];
  if (usage?.cost === undefined) return undefined;
  return { at, stream, turnKey, response, cost: usage.cost, payers: write.standsFor?.payers };
}
