import { addBuiltIns } from "../core/conversation/built-ins.ts";
import { Toolsets } from "../core/conversation/toolsets.ts";
import { Ledger } from "../core/ledger/ledger.ts";
import { Signer } from "../core/ledger/signer.ts";
import { systemClock } from "../core/model/clock.ts";
import { DefinitionError } from "../core/model/errors.ts";
import { idSource } from "../core/model/ids.ts";
import { defaultLimits } from "../core/model/limits.ts";
import type { Tool } from "../core/model/tool.ts";
import { ProvenanceIndex } from "../core/provenance/index.ts";
import { Background } from "../core/scheduling/background.ts";
import { Breakers } from "../core/scheduling/breaker.ts";
import { Semaphores } from "../core/scheduling/semaphore.ts";
import { Slots } from "../core/scheduling/slots.ts";
import type { Services } from "../core/services.ts";
import { Registry } from "../core/tools/registry.ts";
import { ToolSearch } from "../discovery/search.ts";
import type { RuntimeOptions } from "./options.ts";

const dayMs = 24 * 60 * 60 * 1000;

function register(registry: Registry, tools: readonly Tool[]): void {
  const names = new Set<string>();
  for (const tool of tools) {
    registry.set(tool);
    if (names.has(tool.name)) throw new DefinitionError(`Tool "${tool.name}": "name" is that of another tool.`);
    names.add(tool.name);
  }
}

export function createServices(
  options: RuntimeOptions,
  closing: AbortSignal,
  report: (error: unknown) => void,
): Services {
  const {
    store,
    principal,
    policy,
    credentials,
    stage,
    expose,
    clock = systemClock,
    random = Math.random,
    discovery,
  } = options;
  const given = Object.entries(options.limits ?? {}).filter(([, value]) => value !== undefined);
  const limits = { ...defaultLimits, ...Object.fromEntries(given) };
  const background = new Background(clock, report);
  const registry = new Registry(new ToolSearch({ embed: discovery?.embed, onError: report }));
  const services: Services = {
    store,
    ledger: new Ledger(store, clock, report, (time) => background.wakeAt(time)),
    registry,
    toolsets: new Toolsets(store, registry),
    signer: new Signer(),
    provenance: new ProvenanceIndex(store, limits),
    background,
    slots: new Slots(limits),
    breakers: new Breakers(clock, limits),
    locks: new Semaphores(),
    inFlight: new Set(),
    declarations: new Set(),
    host: { principal, policy, credentials, stage, expose },
    limits,
    masks: options.masks ?? [],
    leaseMs: options.leaseMs ?? 30_000,
    approvalTtlMs: options.approvalTtlMs ?? dayMs,
    operatorRole: options.operatorRole ?? "operator",
    discoveryThreshold: discovery?.threshold ?? 15,
    clock,
    random,
    newId: idSource(clock, random),
    closing,
    report,
  };
  addBuiltIns(services);
  register(registry, [...(options.tools ?? []), ...(options.skills?.tools ?? [])]);
  return services;
}
