import type { Ledger } from "../ledger/ledger.ts";
import { emptyChain } from "../model/audit-event.ts";
import type { Call, CallFacts, Origin } from "../model/call.ts";
import type { PipelineServices } from "./services.ts";

/** A call that is not stored yet. */
export function newCall(
  { newId, clock }: Pick<PipelineServices, "newId" | "clock">,
  origin: Origin,
  facts: Pick<CallFacts, "response" | "position" | "tool"> & Partial<CallFacts>,
): Call {
  return {
    id: newId("call"),
    version: 0,
    state: "checking",
    createdAt: clock.now(),
    tenant: origin.tenant,
    principal: origin.principal,
    delegate: origin.delegate,
    client: origin.client,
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
export async function storedInPlaceOf(ledger: Ledger, call: Call): Promise<Call | undefined> {
  const { stream, turnKey, response, position } = call;
  for await (const other of ledger.scan({ stream, turnKey, response })) if (other.position === position) return other;
  return undefined;
}
