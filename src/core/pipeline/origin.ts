import type { JournalBuffer } from "../ledger/journal-buffer.ts";
import { emptyChain } from "../model/audit-event.ts";
import type { Call } from "../model/call.ts";
import type { Services } from "../services.ts";

/** Who proposes a call, and in which turn. */
export type Origin = Pick<
  Call,
  | "tenant"
  | "principal"
  | "delegate"
  | "owner"
  | "conversation"
  | "stream"
  | "turn"
  | "turnKey"
  | "contexts"
  | "runId"
  | "detached"
>;

/** The requester, while they wait in this process to be given a call's outcome. */
export interface Caller {
  signal?: AbortSignal;
  attachment?: unknown;
  journal?: JournalBuffer;
  replayWindowMs?: number;
  listening?: () => boolean;
  /** The outcome will be given only when the other calls of its response have theirs. */
  awaitsOthers?: true;
}

/** Whether an outcome that is given now will reach the requester. */
export function isListening(caller: Caller | undefined): boolean {
  return caller !== undefined && !caller.signal?.aborted && (caller.listening?.() ?? true);
}

/** A call that is not stored yet. */
export function newCall(
  { newId, clock }: Services,
  origin: Origin,
  facts: Pick<Call, "response" | "position" | "tool"> & Partial<Call>,
): Call {
  return {
    id: newId("call"),
    version: 0,
    state: "checking",
    createdAt: clock.now(),
    tenant: origin.tenant,
    principal: origin.principal,
    delegate: origin.delegate,
    owner: origin.owner,
    conversation: origin.conversation,
    stream: origin.stream,
    turn: origin.turn,
    turnKey: origin.turnKey,
    contexts: origin.contexts,
    runId: origin.runId,
    detached: origin.detached,
    arguments: {},
    attempts: [],
    audit: emptyChain,
    ...facts,
  };
}

/** The call that another handling of the same response has stored in this one's place. */
export async function twinOf({ ledger }: Services, call: Call): Promise<Call | undefined> {
  const { stream, turnKey, response, position } = call;
  for await (const other of ledger.scan({ stream, turnKey, response })) if (other.position === position) return other;
  return undefined;
}
