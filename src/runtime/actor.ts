import { exposedAmong, signedIn } from "../core/access/identity.ts";
import type { Asker } from "../core/access/person.ts";
import { listBudgets } from "../core/actions/budgets.ts";
import { arrangeCover, endCover, listCovers } from "../core/actions/cover.ts";
import { approve, approveAll, cancel, reject } from "../core/actions/decide.ts";
import { pageLimit } from "../core/actions/deciding.ts";
import { edit } from "../core/actions/edit.ts";
import { listGrants, revokeGrant } from "../core/actions/grants.ts";
import { approvalsFor } from "../core/actions/inbox.ts";
import { listPauses, pause, resume } from "../core/actions/pause.ts";
import { filesOfCall, inspectCall, listCalls, waitForCall } from "../core/actions/queries.ts";
import { resolve } from "../core/actions/resolve.ts";
import { undo } from "../core/actions/undo.ts";
import { searchAmong } from "../core/conversation/built-ins.ts";
import type { Gate } from "../core/conversation/contract.ts";
import { contextsOf } from "../core/conversation/scope.ts";
import type { ConversationServices } from "../core/conversation/services.ts";
import { ConversationTurn } from "../core/conversation/turn.ts";
import type { Identity } from "../core/kernel.ts";
import type { CallActor, Decider } from "../core/model/api.ts";
import { checkTurnOptions } from "./check-options.ts";

export function decider(services: ConversationServices, asker: Asker, gate: Gate): Decider {
  return {
    approvals: (page = {}) => gate(() => approvalsFor(services, asker, page)),
    approve: (id, seen) => gate(() => approve(services, asker, id, seen ?? {})),
    approveAll: (seen) => gate(() => approveAll(services, asker, seen)),
    reject: (id, why) => gate(() => reject(services, asker, id, why ?? {})),
    cancel: (id, why) => gate(() => cancel(services, asker, id, why?.reason)),
    resolve: (id, resolution) => gate(() => resolve(services, asker, id, resolution)),
    calls: (filter = {}) => gate(() => listCalls(services, asker, filter)),
    files: (id) => gate(() => filesOfCall(services, asker, id)),
    inspect: (id) => gate(() => inspectCall(services, asker, id)),
    grants: () => gate(() => listGrants(services, asker)),
    revokeGrant: (id) => gate(() => revokeGrant(services, asker, id)),
    cover: (request) => gate(() => arrangeCover(services, asker, request)),
    covers: () => gate(() => listCovers(services, asker)),
    endCover: (id) => gate(() => endCover(services, asker, id)),
    pause: (request = {}) => gate(() => pause(services, asker, request)),
    resume: (id) => gate(() => resume(services, asker, id)),
    pauses: () => gate(() => listPauses(services, asker)),
    budgets: () => gate(() => listBudgets(services, asker)),
  };
}

export function callActor(services: ConversationServices, identity: Identity, gate: Gate): CallActor {
  return Object.assign(decider(services, identity, gate), {
    turn(options) {
      checkTurnOptions(options);
      return new ConversationTurn(services, identity, options, gate);
    },
    edit: (id, change) => gate(() => edit(services, identity, id, change)),
    wait: (id, options = {}) => gate(() => waitForCall(services, identity, id, options)),
    undo: (id) => gate(() => undo(services, identity, id)),
    searchTools: (query, { limit, context } = {}) =>
      gate(async () => {
        const principal = await signedIn(services, identity.id, identity.delegate);
        if (!principal) return [];
        const exposed = await exposedAmong(services, services.registry.list(), principal, contextsOf(context) ?? []);
        const found = await searchAmong(services, exposed, query, pageLimit(limit, 5));
        return found.map(({ name, definition }) => ({ name, description: definition.description }));
      }),
  } satisfies Omit<CallActor, keyof Decider>);
}
