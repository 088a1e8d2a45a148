import type { CheckServices } from "../checks/authorise.ts";
import type { DataKey } from "../ledger/data-key.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Roster } from "../model/pause.ts";
import type { ProvenanceIndex } from "../provenance/index.ts";
import type { Mask } from "../results/redact.ts";
import type { ApprovalServices } from "../rules/approvals/credential.ts";
import type { Pauses } from "../rules/pauses.ts";
import type { Background } from "../scheduling/background.ts";
import type { Breakers } from "../scheduling/breaker.ts";
import type { Semaphores } from "../scheduling/semaphore.ts";
import type { Slots } from "../scheduling/slots.ts";
import type { Registry } from "../tools/registry.ts";
import type { Versions } from "./versions.ts";

/** What this process knows and the store does not. */
export interface LocalState {
  /** Each `execute` and `reconcile` that has not returned. `callId` is given for an `execute`. */
  inFlight: Set<{ callId?: string; interrupt: () => void }>;
  /** By id, the calls whose first commit may or may not have landed. `cancel` records such a call as never sent. */
  unclear: Map<string, { owner: string; tool: string; cancel: () => Promise<void> }>;
  /** Conversations and tools, joined, for which `requires` has found a success. */
  succeeded: Set<string>;
  /** The newest call that the store held when this process started. */
  newestAtStart?: string;
  /** Set by a process that serves HTTP. */
  roster?: () => Promise<Roster>;
}

/** What it takes to record and run calls, beyond checking them. A function that needs little picks from it. */
export interface PipelineServices extends CheckServices, ApprovalServices {
  ledger: Ledger;
  dataKey: DataKey;
  pauses: Pauses;
  registry: Registry;
  provenance: ProvenanceIndex;
  background: Background;
  slots: Slots;
  breakers: Breakers;
  /** Only spares the store from lost races within this process. Claims are what make admission safe. */
  locks: Semaphores;
  local: LocalState;
  versions: Versions;
  masks: readonly Mask[];
  leaseMs: number;
  random: () => number;
  newId: (prefix: string) => string;
  closing: AbortSignal;
  report: (error: unknown) => void;
}
