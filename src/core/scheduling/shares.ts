import type { Call } from "../model/call.ts";

/** Whose work it is. */
export type Claimant = Pick<Call, "tenant" | "owner" | "tool">;

/** The groups that a claimant counts in, in the order in which a greedy one is shut out. */
function groupsOf({ tenant, owner, tool }: Claimant): (string | undefined)[] {
  // Principals with no tenant are not one tenant.
  return [`o${owner}`, `p${tenant}\n${tool}`, tenant === "" ? undefined : `t${tenant}`, `u${tool}`];
}

/**
 * Counts a fixed number of places, and keeps the last third from whoever already holds half of them all. That third
 * closes in steps: to such a principal, then to such a tool in its tenant, then to such a tenant, then to such a tool.
 */
export class Shares {
  readonly #size: number;
  readonly #held = new Map<string, number>();
  #used = 0;

  constructor(size: number) {
    this.#size = size;
  }

  get used(): number {
    return this.#used;
  }

  get isFull(): boolean {
    return this.#used >= this.#size;
  }

  heldForTool(tool: string): number {
    return this.#held.get(`u${tool}`) ?? 0;
  }

  admits(claimant: Claimant): boolean {
    const free = this.#size - this.#used;
    const reserve = Math.floor(this.#size / 3);
    if (free > reserve || free <= 0) return free > 0;
    return groupsOf(claimant).every((group, step, { length }) => {
      const isGreedy = group !== undefined && (this.#held.get(group) ?? 0) >= this.#size / 2;
      return !isGreedy || free > Math.ceil(reserve * (1 - step / length));
    });
  }

  /** Returns a function that gives the place back. It may be repeated. */
  take(claimant: Claimant): () => void {
    const groups = groupsOf(claimant);
    const count = (change: number): void => {
      this.#used += change;
      for (const group of groups) {
        if (group === undefined) continue;
        const held = (this.#held.get(group) ?? 0) + change;
        if (held === 0) this.#held.delete(group);
        else this.#held.set(group, held);
      }
    };
    let isHeld = true;
    count(1);
    return () => {
      if (isHeld) count(-1);
      isHeld = false;
    };
  }
}
