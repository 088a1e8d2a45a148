/** A pause stops the calls that match all that it names. If it names nothing, it stops every change. */
export interface PauseRequest {
  tool?: string;
  source?: string;
  /** Their own calls, and those that they make for someone else. */
  principal?: string;
  client?: string;
  /** Shown to the model, and in the console. */
  reason?: string;
}

/** `since` is ISO 8601. */
export interface Pause extends PauseRequest {
  id: string;
  /** Set when a holder of the operator role made it, and it stops only their tenant's calls. */
  tenant?: string;
  by: string;
  since: string;
}

/** The names that a server's settings list, some of which may have made no call yet. */
export interface Roster {
  principals: string[];
  /** Another server's key has no `principal` here. */
  keys: { name: string; principal?: string }[];
}
