/** One event, by its place and hash. The hash covers every earlier event in that chain. */
export type Link = [chain: string, index: number, hash: string];

/** What a checkpoint attests. Retention and erasure sign what they remove, so that tampering cannot pass for them. */
export type Statement =
  | { type: "sealed"; links: Link[] }
  | { type: "purged"; chains: string[] }
  | { type: "erased"; by: string; chains: [chain: string, count: number][] };

/** One signed link in the store's single chain of checkpoints. */
export interface Checkpoint {
  /** Counts from 1. */
  number: number;
  at: number;
  /** How many sealed events the store holds after it. */
  events: number;
  /** A `Statement`, as JSON text. */
  statement: string;
  /** The hash of the checkpoint before it, or empty. */
  previous: string;
  /** Its signer verified the checkpoint before it. This is what lets an old secret be retired. */
  vouches: boolean;
  signature: string;
  hash: string;
}
