import { addBuiltIns } from "../core/conversation/built-ins.ts";
import { Outlines } from "../core/conversation/outlines.ts";
import type { ConversationServices } from "../core/conversation/services.ts";
import { Toolsets } from "../core/conversation/toolsets.ts";
import { Changes } from "../core/ledger/changes.ts";
import { DataKey } from "../core/ledger/data-key.ts";
import { Ledger } from "../core/ledger/ledger.ts";
import { Signer } from "../core/ledger/signer.ts";
import { systemClock } from "../core/model/clock.ts";
import { DefinitionError } from "../core/model/errors.ts";
import { idSource } from "../core/model/ids.ts";
import { defaultLimits } from "../core/model/limits.ts";
import type { Tool } from "../core/model/tool.ts";
import { Versions } from "../core/pipeline/versions.ts";
import { ProvenanceIndex } from "../core/provenance/index.ts";
import { Pauses } from "../core/rules/pauses.ts";
import { Background } from "../core/scheduling/background.ts";
import { Breakers } from "../core/scheduling/breaker.ts";
import { Semaphores } from "../core/scheduling/semaphore.ts";
import { Slots } from "../core/scheduling/slots.ts";
import { Registry } from "../core/tools/registry.ts";
import { ToolSearch } from "../discovery/search.ts";
import type { RuntimeOptions } from "./options.ts";
import { rulesOf } from "./rules.ts";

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
): ConversationServices {
  const { store, clock = systemClock, random = Math.random, discovery } = options;
  const given = Object.entries(options.limits ?? {}).filter(([, value]) => value !== undefined);
  const limits = { ...defaultLimits, ...Object.fromEntries(given) };
  const background = new Background(clock, report);
  const registry = new Registry(new ToolSearch({ embed: discovery?.embed, onError: report }));
  const changes = new Changes(store, clock, closing);
  const ledger = new Ledger(store, changes, clock, report, (time) => background.wakeAt(time));
  ledger.revision = options.revision;
  const newId = idSource(clock, random);
  const services: ConversationServices = {
    ledger,
    pauses: new Pauses(store, clock),
    registry,
    outlines: new Outlines(store),
    toolsets: new Toolsets(store, registry),
    signer: new Signer(),
    dataKey: new DataKey(),
    provenance: new ProvenanceIndex(store, limits),
    background,
    slots: new Slots(limits),
    breakers: new Breakers(clock, limits),
    locks: new Semaphores(),
    local: { inFlight: new Set(), unclear: new Map(), succeeded: new Set() },
    versions: new Versions({ ledger, registry, background, clock, newId }),
    ...rulesOf(options),
    limits,
    leaseMs: options.leaseMs ?? 30_000,
    clock,
    random,
    newId,
    closing,
    report,
  };
  addBuiltIns(services);
  register(registry, [...(options.tools ?? []), ...(options.skills?.tools ?? [])]);
  return services;
}
