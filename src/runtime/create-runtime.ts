import { complete } from "../core/actions/complete.ts";
import type { Identity } from "../core/kernel.ts";
import type { ActorOptions } from "../core/model/api.ts";
import { systemClock } from "../core/model/clock.ts";
import { createRuns } from "../runs/index.ts";
import { callActor, decider } from "./actor.ts";
import { checkId, checkRuntimeOptions } from "./check-options.ts";
import type { Actor, Runtime } from "./contract.ts";
import { Events } from "./events.ts";
import { type Internals, identityKey, internalsKey } from "./internals.ts";
import { createKernel } from "./kernel.ts";
import { closingSignal, Lifecycle } from "./lifecycle.ts";
import type { RuntimeOptions } from "./options.ts";
import { prepareRules } from "./rules.ts";
import { createServices } from "./services.ts";
import { StoreClock } from "./store-clock.ts";

function identityFrom(principalId: string, { onBehalfOf, signedInAt, client }: ActorOptions): Identity {
  checkId("The principal's id", principalId);
  if (onBehalfOf !== undefined) checkId("onBehalfOf", onBehalfOf);
  const isDelegated = onBehalfOf !== undefined && onBehalfOf !== principalId;
  const identity: Identity = isDelegated ? { id: onBehalfOf, delegate: principalId } : { id: principalId };
  if (client !== undefined) {
    checkId("client", client);
    identity.client = client;
  }
  if (signedInAt !== undefined) identity.signedInAt = Number(signedInAt);
  return identity;
}

/** Throws a `DefinitionError` that names any wrong option, tool, agent or workflow. Nothing is opened until `start`. */
export function createRuntime(options: RuntimeOptions): Runtime {
  checkRuntimeOptions(options);
  const events = new Events();
  const closing = closingSignal();
  const timed = { ...options, clock: new StoreClock(options.clock ?? systemClock, options.store) };
  const services = createServices(timed, closing.signal, events.report);
  services.ledger.callObservers.add(events.observe);
  const kernel = createKernel(services);
  const runs = createRuns(kernel, options);
  const lifecycle = new Lifecycle(services, runs, timed, closing);
  const internals: Internals = { kernel, runs, prepareRules: (next) => prepareRules(services, next) };

  function as(principalId: string, signIn: ActorOptions = {}): Actor {
    const identity = identityFrom(principalId, signIn);
    const marks = { [internalsKey]: internals, [identityKey]: identity };
    const actor = callActor(services, identity, lifecycle.gate);
    const { turn } = actor;
    actor.turn = (turnOptions) => Object.assign(turn(turnOptions), marks);
    return Object.assign(actor, runs.actor(identity, lifecycle.gate), marks);
  }

  const runtime: Runtime = {
    start: ({ background = true } = {}) => lifecycle.start(background),
    close: ({ timeoutMs = 30_000 } = {}) => lifecycle.close(timeoutMs),
    as,
    operator(name) {
      checkId("The operator's name", name);
      return decider(services, { operator: name }, lifecycle.gate);
    },
    complete: (tool, reference, completion, completer = {}) =>
      lifecycle.gate(() => complete(services, tool, reference, completion, completer)),
    displayNames: kernel.displayNames,
    on: (name, listener) => events.on(name, listener),
  };
  return Object.assign(runtime, { [internalsKey]: internals });
}
