import { displayNamesIn } from "../core/access/display-names.ts";
import { exposedAmong, findPrincipal } from "../core/access/identity.ts";
import { accessRules } from "../core/access/person.ts";
import { outcomeOf, viewOf } from "../core/access/views.ts";
import { withdrawAll } from "../core/actions/decide.ts";
import { tryCall } from "../core/actions/try-call.ts";
import { undo } from "../core/actions/undo.ts";
import type { Gate } from "../core/conversation/contract.ts";
import type { ConversationServices } from "../core/conversation/services.ts";
import { ConversationTurn } from "../core/conversation/turn.ts";
import type { Kernel } from "../core/kernel.ts";
import { wholeResultOf } from "../core/ledger/originals.ts";
import { fullOutputOf } from "../core/ledger/pages.ts";
import { standInWrites } from "../core/ledger/stand-ins.ts";
import type { Call } from "../core/model/call.ts";
import { ownerOf } from "../core/model/principal.ts";
import { tell } from "../core/pipeline/deliver.ts";
import { awaitCall } from "../core/pipeline/follow.ts";
import { finishHandOff, wakeWhenSettled } from "../core/pipeline/hand-off.ts";
import { sweepRecords } from "../core/pipeline/sweeps.ts";
import { storedFiles } from "../core/results/files.ts";
import { compareStandIns } from "../core/results/stand-ins.ts";
import { presentUseOf } from "../core/rules/budgets/present-use.ts";
import { callActor } from "./actor.ts";

function subscribe<Observer>(observers: Set<Observer>, observer: Observer): () => void {
  observers.add(observer);
  return () => void observers.delete(observer);
}

export function createKernel(services: ConversationServices): Kernel {
  const { clock, limits, leaseMs, closing, random, newId, report } = services;
  const { ledger, background, registry, signer } = services;
  const { store, changes } = ledger;
  // Unlike the host's, the upper layers' work goes on while the runtime drains.
  const gate: Gate = (work) => background.track(work());
  return {
    ...{ store, clock, limits, leaseMs, closing, random, newId, report },
    get operatorRole() {
      return services.operatorRole;
    },
    get discoveryThreshold() {
      return services.discoveryThreshold;
    },
    get skills() {
      return services.skills;
    },
    access: accessRules(services),
    changes,
    tools: registry,
    save: (writes, options) => ledger.write(writes, options),
    budgets: () => services.host.budgets ?? [],
    presentUse: (held) => presentUseOf(services, held),
    secrets: () => signer.secrets,
    dataKey: services.dataKey,
    principal: (id) => findPrincipal(services, id),
    setRoster(read) {
      services.local.roster = read;
    },
    roleNames: () => services.host.roleNames ?? {},
    displayNames: (approval) => displayNamesIn(services, approval),
    exposed: (principal, contexts = []) => exposedAmong(services, registry.list(), principal, contexts),

    actor: (identity) => callActor(services, identity, gate),
    turn: (identity, options) => new ConversationTurn(services, identity, options, gate),
    async outcome(callId, wait) {
      const row = await ledger.get(callId);
      if (!row) return undefined;
      const isOver = (call: Call): boolean => wait?.until(outcomeOf(call)) ?? true;
      const final = await (wait ? awaitCall(services, row, isOver, wait) : ledger.final(row));
      return tell(ledger, final, row.repeatOf !== undefined);
    },
    view: viewOf,
    tryCall: (identity, proposal) => gate(() => tryCall(services, identity, proposal)),
    withdraw: (which, reason) => gate(() => withdrawAll(services, which, reason)),
    undo: (callId) => gate(() => undo(services, undefined, callId)),
    async fullOutput(callId) {
      const call = await ledger.finalOf(callId);
      return call ? fullOutputOf(store, call) : null;
    },
    files: (callId) => storedFiles(store, callId),
    wholeResult: (outcome) => wholeResultOf(services, outcome),
    async noteStandIns(principal, before, after) {
      const writes = standInWrites(ownerOf(principal), compareStandIns(before, after), clock.now());
      if (writes.length > 0) await ledger.write(writes);
    },
    wakeWhenSettled: (callId, waker) => wakeWhenSettled(services, callId, waker),
    finishHandOff: (callId, end) => finishHandOff(services, callId, end),

    onDue: (kind, handle, long) => sweepRecords(services, kind, handle, long),
    every: (periodMs, work) => background.every(periodMs, work),
    poke: () => background.wakeAt(clock.now()),
    track: (work) => background.track(work),
    beforeCommit: (writesFor) => void ledger.writers.push(writesFor),
    afterCommit: (observe) => subscribe(ledger.callObservers, observe),
    afterAppend: (observe) => subscribe(ledger.entryObservers, observe),
  };
}
