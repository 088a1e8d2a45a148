/** Every bound that the pipeline keeps. Past one comes a quick refusal that names it. */
export interface Limits {
  argumentBytes: number;
  argumentDepth: number;
  /** Objects, arrays and plain values in one call's arguments. It bounds the memory that validation takes. */
  argumentValues: number;
  callsPerResponse: number;
  /** What the model is shown of one result. */
  resultBytes: number;
  /** What is kept of one result for paging. */
  storedResultBytes: number;
  /** The files of one result together, and the attachments of one message. */
  fileBytes: number;
  /** Calls that one process works on at once. The last third is kept from whoever already has half. */
  concurrency: number;
  /** Calls that may wait for a place among those. */
  queuedCalls: number;
  /** Open changes on one resource. */
  resourceQueue: number;
  /** How long a proposal waits for a running change on its resource, or for an identical running call. */
  resourceWaitMs: number;
  /** How long the host's and a tool's functions other than `execute` and `reconcile` may take. */
  guardMs: number;
  /** Text that the provenance index takes from one conversation. Past it, `"if-influenced"` calls are held. */
  provenanceBytes: number;
  /** Faults in a row after which a tool is paused for that principal, and for how long. */
  breakerFaults: number;
  breakerPauseMs: number;
}

export const defaultLimits: Limits = {
  argumentBytes: 1024 * 1024,
  argumentDepth: 64,
  argumentValues: 100_000,
  callsPerResponse: 128,
  resultBytes: 32 * 1024,
  storedResultBytes: 16 * 1024 * 1024,
  fileBytes: 16 * 1024 * 1024,
  concurrency: 96,
  queuedCalls: 4096,
  resourceQueue: 128,
  resourceWaitMs: 60_000,
  guardMs: 30_000,
  provenanceBytes: 8 * 1024 * 1024,
  breakerFaults: 10,
  breakerPauseMs: 10_000,
};
