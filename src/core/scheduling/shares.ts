/** Whose work it is. What is left out is not counted: `{ tool }` stands for anyone's work on that tool. */
export interface Claimant {
  tenant?: string;
  owner?: string;
  tool?: string;
}

/** A fixed number of places to work in. */
export interface Places {
  /** If it refuses a claimant with parts left out, it refuses every claimant who has the parts that are given. */
  admits(claimant: Claimant): boolean;
  /** Returns a function that gives the place back. It may be repeated. */
  take(claimant: Claimant): () => void;
}

type Group = "owner" | "toolInTenant" | "tool" | "tenant";

/** The part of all the places, counted from the last, in which each group's holdings matter. */
const guarded: Record<Group, number> = { owner: 1 / 3, toolInTenant: 1 / 4, tool: 1 / 6, tenant: 1 / 12 };

function groupsOf({ tenant, owner, tool }: Claimant): Record<Group, string | undefined> {
  return {
    owner: owner && `o${owner}`,
    toolInTenant: tool && tenant !== undefined ? `p${tenant}\n${tool}` : undefined,
    tool: tool && `u${tool}`,
    // Principals with no tenant are not one tenant.
    tenant: tenant ? `t${tenant}` : undefined,
  };
}

/**
 * Counts a fixed number of places, and keeps the last ones for those who hold few. A tenant with half of all the places
 * must leave the very last to others. Before those, a principal or a tool gets one only while it holds fewer than are
 * left, so that several greedy ones together still leave some.
 */
export class Shares implements Places {
  readonly #size: number;
  readonly #held = new Map<string | undefined, number>();
  #used = 0;

  constructor(size: number) {
    this.#size = size;
  }

  get used(): number {
    return this.#used;
  }

  heldForTool(tool: string | undefined): number {
    return this.#heldBy(groupsOf({ tool }).tool);
  }

  admits(claimant: Claimant): boolean {
    const free = this.#size - this.#used;
    if (free <= 0 || free > this.#guarded("owner")) return free > 0;
    const groups = groupsOf(claimant);
    const left = this.#heldBy(groups.tenant) >= this.#size / 2 ? free - this.#guarded("tenant") : free;
    const isModest = (group: Group): boolean => free > this.#guarded(group) || this.#heldBy(groups[group]) < left;
    return left > 0 && isModest("owner") && isModest("toolInTenant") && isModest("tool");
  }

  take(claimant: Claimant): () => void {
    const groups = Object.values(groupsOf(claimant));
    const count = (change: number): void => {
      this.#used += change;
      for (const group of groups) {
        if (group === undefined) continue;
        const held = this.#heldBy(group) + change;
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

  #heldBy(group: string | undefined): number {
    return this.#held.get(group) ?? 0;
  }

  /** One or two places are too few to keep any back. */
  #guarded(group: Group): number {
    return Math.min(Math.floor(this.#size / 3), Math.ceil(this.#size * guarded[group]));
  }
}
