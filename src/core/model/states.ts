const unsent = ["denied", "expired", "cancelled", "repeated"] as const;

/** Every move that a call can make. `Ledger` refuses any other. */
const transitions = {
  /** Not yet admitted: new, or queued behind another call on its resource. */
  checking: ["held", "ready", "running", "unknown", "succeeded", "failed", ...unsent],
  /** It succeeds only on an operator's word that it has already happened, as after a restore. */
  held: ["ready", "succeeded", ...unsent],
  ready: ["held", "running", "unknown", "errored", "succeeded", "failed", ...unsent],
  /** It is cancelled only by the process that recorded an attempt and knows that it never sent it. */
  running: ["succeeded", "failed", "errored", "unknown", "ready", "cancelled"],
  unknown: ["succeeded", "failed", "errored", "ready", "running", "cancelled"],
  /** The target answered with an error and may have partly acted. Nothing more will be learnt. */
  errored: [],
  succeeded: [],
  /** Dispatched, and known to have had no effect. Only that attempt's own late success can prove this wrong. */
  failed: ["succeeded"],
  /** Refused by a check or rejected by a person. */
  denied: [],
  expired: [],
  cancelled: [],
  /** A repeat of another call, whose outcome it shares. */
  repeated: [],
} as const;

export type CallState = keyof typeof transitions;

export const callStates = Object.keys(transitions) as CallState[];
export const openStates: readonly CallState[] = ["checking", "held", "ready", "running", "unknown"];

export function isOpen(state: CallState): boolean {
  return openStates.includes(state);
}

export function canMove(from: CallState, to: CallState): boolean {
  return from === to || (transitions[from] as readonly CallState[]).includes(to);
}
