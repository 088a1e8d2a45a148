import type { Toolsets } from "./conversation/toolsets.ts";
import type { Ledger } from "./ledger/ledger.ts";
import type { Signer } from "./ledger/signer.ts";
import type { Clock } from "./model/clock.ts";
import type { CredentialsProvider, Exposure, Policy, Stage } from "./model/host.ts";
import type { Awaitable } from "./model/json.ts";
import type { Limits } from "./model/limits.ts";
import type { Principal } from "./model/principal.ts";
import type { Store } from "./model/store.ts";
import type { ProvenanceIndex } from "./provenance/index.ts";
import type { Mask } from "./results/redact.ts";
import type { Background } from "./scheduling/background.ts";
import type { Breakers } from "./scheduling/breaker.ts";
import type { Semaphores } from "./scheduling/semaphore.ts";
import type { Slots } from "./scheduling/slots.ts";
import type { Registry } from "./tools/registry.ts";

/** The parts of one runtime that every step of the pipeline works with. */
export interface Services {
  store: Store;
  ledger: Ledger;
  registry: Registry;
  toolsets: Toolsets;
  signer: Signer;
  provenance: ProvenanceIndex;
  background: Background;
  slots: Slots;
  breakers: Breakers;
  /** Only spares the store from lost races within this process. Claims are what make admission safe. */
  locks: Semaphores;
  /** Each `execute` and `reconcile` that has not returned in this process. */
  inFlight: Set<{ callId: string; interrupt: () => void }>;
  /** Declarations of untrusted text that are on their way to the store. No provenance is judged before they land. */
  declarations: Set<Promise<unknown>>;

  host: {
    principal: (id: string) => Awaitable<Principal | null | undefined>;
    policy?: Policy;
    credentials?: CredentialsProvider;
    stage?: Stage | ((principal: Principal) => Awaitable<Stage>);
    expose?: Exposure;
  };
  limits: Limits;
  masks: readonly Mask[];
  leaseMs: number;
  approvalTtlMs: number;
  operatorRole: string;
  discoveryThreshold: number;

  clock: Clock;
  random: () => number;
  newId: (prefix: string) => string;
  closing: AbortSignal;
  report: (error: unknown) => void;
}
