import type { Claimant } from "./shares.ts";

const levels = ["tool", "tenant", "owner"] as const;

/** All who have the parts that `claimant` gives. Only a branch of the last level has items, and none is kept empty. */
interface Branch<Item> {
  claimant: Claimant;
  /** The one that was served longest ago comes first. */
  branches: Map<string | undefined, Branch<Item>>;
  items: Set<Item>;
}

function newBranch<Item>(claimant: Claimant): Branch<Item> {
  return { claimant, branches: new Map(), items: new Set() };
}

function isEmpty({ branches, items }: Branch<unknown>): boolean {
  return branches.size + items.size === 0;
}

function takeFrom<Item>(branch: Branch<Item>, admits: (claimant: Claimant) => boolean): Item | undefined {
  if (isEmpty(branch) || !admits(branch.claimant)) return undefined;
  for (const item of branch.items) {
    branch.items.delete(item);
    return item;
  }
  for (const [name, inner] of branch.branches) {
    const item = takeFrom(inner, admits);
    if (item === undefined) continue;
    branch.branches.delete(name);
    if (!isEmpty(inner)) branch.branches.set(name, inner);
    return item;
  }
  return undefined;
}

function deleteFrom<Item>(branch: Branch<Item>, claimant: Claimant, item: Item, depth: number): void {
  const level = levels[depth];
  if (!level) return void branch.items.delete(item);
  const inner = branch.branches.get(claimant[level]);
  if (!inner) return;
  deleteFrom(inner, claimant, item, depth + 1);
  if (isEmpty(inner)) branch.branches.delete(claimant[level]);
}

/**
 * A queue in which tools take turns, then a tool's tenants, then a tenant's principals. One claimant's items keep their
 * order. A tool or tenant that is shut out is passed over in one step, however many wait in it.
 */
export class FairQueue<Item extends object> {
  readonly #root = newBranch<Item>({});

  add(claimant: Claimant, item: Item): void {
    let branch = this.#root;
    for (const level of levels) {
      const name = claimant[level];
      const inner = branch.branches.get(name) ?? newBranch<Item>({ ...branch.claimant, [level]: name });
      branch.branches.set(name, inner);
      branch = inner;
    }
    branch.items.add(item);
  }

  delete(claimant: Claimant, item: Item): void {
    deleteFrom(this.#root, claimant, item, 0);
  }

  /** Removes the next item whose claimant is admitted. `admits` is asked as `Places.admits` is. */
  take(admits: (claimant: Claimant) => boolean): Item | undefined {
    return takeFrom(this.#root, admits);
  }
}
