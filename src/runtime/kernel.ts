import { exposedAmong, findPrincipal } from "../core/access/identity.ts";
import { outcomeOf, viewOf } from "../core/access/views.ts";
import { undo } from "../core/actions/undo.ts";
import { ConversationTurn, type Gate } from "../core/conversation/turn.ts";
import type { Kernel, Skills } from "../core/kernel.ts";
import { finishHandOff, wakeWhenSettled } from "../core/pipeline/hand-off.ts";
import { fullOutputOf } from "../core/pipeline/results.ts";
import { sweepRecords } from "../core/pipeline/sweeps.ts";
import type { Services } from "../core/services.ts";
import { callActor } from "./actor.ts";

function subscribe<Observer>(observers: Set<Observer>, observer: Observer): () => void {
  observers.add(observer);
  return () => void observers.delete(observer);
}

export function createKernel(services: Services, skills: Skills | undefined): Kernel {
  const { store, clock, limits, leaseMs, operatorRole, discoveryThreshold, closing, random, newId, report } = services;
  const { ledger, background, registry, signer } = services;
  // Unlike the host's, the upper layers' work goes on while the runtime drains.
  const gate: Gate = (work) => background.track(work());
  return {
    ...{ store, clock, limits, leaseMs, operatorRole, discoveryThreshold, closing, random, newId, report, skills },
    tools: registry,
    secrets: () => signer.secrets,
    principal: (id) => findPrincipal(services, id),
    exposed: (principal, contexts = []) => exposedAmong(services, registry.list(), principal, contexts),

    actor: (identity) => callActor(services, identity, gate),
    turn: (identity, options) => new ConversationTurn(services, identity, options, gate),
    async outcome(callId) {
      const call = await ledger.get(callId);
      return call && outcomeOf(await ledger.final(call), call.repeatOf !== undefined);
    },
    undo: (callId) => gate(() => undo(services, undefined, callId)),
    view: viewOf,
    async fullOutput(callId) {
      const call = await ledger.finalOf(callId);
      return call ? fullOutputOf(services, call) : null;
    },
    wakeWhenSettled: (callId, waker) => wakeWhenSettled(services, callId, waker),
    finishHandOff: (callId, end) => finishHandOff(services, callId, end),

    onDue: (kind, handle) => sweepRecords(services, kind, handle),
    every: (periodMs, work) => background.every(periodMs, work),
    poke: () => background.wakeAt(clock.now()),
    track: (work) => background.track(work),
    beforeCommit: (writesFor) => void ledger.writers.push(writesFor),
    afterCommit: (observe) => subscribe(ledger.callObservers, observe),
    afterAppend: (observe) => subscribe(ledger.entryObservers, observe),
  };
}
