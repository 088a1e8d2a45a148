import { nextEvent } from "../core/model/audit-event.ts";
import type { Call } from "../core/model/call.ts";
import { systemClock } from "../core/model/clock.ts";
import { idSource } from "../core/model/ids.ts";
import { ownerOf, streamOf } from "../core/model/principal.ts";
import type { Store, Write } from "../core/model/store.ts";

export const secrets = ["a secret for the tests of the stores, and nothing else"];

const newId = idSource(systemClock, Math.random);

/** A call that is not stored yet. Its id sorts by `createdAt`. */
export function sampleCall(fields: Partial<Call> = {}): Call {
  const { principal = "alice", tenant = "acme", conversation = "c1", createdAt = Date.now() } = fields;
  const owner = ownerOf({ id: principal, tenant });
  const id =
    fields.createdAt === undefined
      ? newId("call")
      : idSource({ ...systemClock, now: () => createdAt }, Math.random)("call");
  return {
    id,
    version: 1,
    state: "running",
    createdAt,
    tenant,
    principal,
    owner,
    conversation,
    stream: streamOf(owner, conversation),
    turn: "t1",
    turnKey: "t1",
    response: id,
    position: 0,
    tool: "pay",
    effect: "write",
    arguments: { cents: 500 },
    attempts: [],
    audit: { count: 0, head: "" },
    ...fields,
  };
}

/** The writes of one audited step, as the ledger makes them. A call with no event yet is inserted. */
export function step(before: Call, set: Partial<Call> = {}): { call: Call; writes: Write[] } {
  const call = { ...before, ...set, version: before.audit.count === 0 ? 1 : before.version + 1 };
  const event = nextEvent(before, call.state, call.settledAt ?? call.createdAt, {
    state: call.state,
    arguments: call.arguments,
  });
  call.audit = { count: event.index + 1, head: event.hash };
  return {
    call,
    writes: [
      { type: "event", event },
      { type: "call", call, from: before.state },
    ],
  };
}

export async function advance(store: Store, before: Call, set?: Partial<Call>, more: Write[] = []): Promise<Call> {
  const { call, writes } = step(before, set);
  if (!(await store.commit([...writes, ...more]))) throw new Error(`A step of ${call.id} conflicted.`);
  return call;
}

/** Stores a call that ran and settled, with two events and the claims that it names. */
export async function settledCall(store: Store, fields: Partial<Call> = {}, end: Partial<Call> = {}): Promise<Call> {
  const call = sampleCall(fields);
  const names = [...(call.intents ?? []), ...(call.keys ?? []), ...(call.resource ? [call.resource] : [])];
  const running = await advance(
    store,
    call,
    {},
    names.map((name) => ({ type: "claim", name, callId: call.id })),
  );
  return advance(store, running, { state: "succeeded", settledAt: call.createdAt, ...end });
}
