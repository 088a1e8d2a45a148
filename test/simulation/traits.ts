import { kinds } from "./tools.ts";

/** What sort of world a seed is. `focus` fixes some of that, to reach a rare case in fewer seeds. */
export function chooseTraits(time, focus) {
  // A restored store can only be put right by a target that can be asked, and has forgotten charges, runs and pauses.
  const isRestored = focus.isRestored ?? time.chance(0.08);
  const drawn = isRestored ? ["answers"] : [time.pick(kinds), ...(time.chance(0.4) ? [time.pick(kinds)] : [])];
  const ownKinds = focus.kinds ?? [...new Set(drawn)];
  return {
    isRestored,
    kinds: ownKinds,
    approvalTtlMs: isRestored ? 4000 : 1200,
    nodeCount: time.between(1, 3),
    requesterCount: time.pick([1, 1, 1, 2, 2, 3]),
    versions: time.chance(ownKinds.includes("upgraded") ? 0.9 : 0.1) ? [1, 2] : [1],
    clocks: time.pick(["true", "true", "local", "store"]),
    changeCount: time.pick([0, 0, 1, 2, 3]),
    hasRuns: !isRestored && time.chance(0.15),
    hasBudget: !isRestored && time.chance(0.25),
    hasPause: !isRestored && time.chance(0.12),
    hasLongWork: !isRestored && time.chance(0.1),
    hasOperator: time.chance(0.8),
    ...focus,
  };
}

/** How one requester goes about things. */
export function chooseHabits({ time, isRestored, hasLongWork, focus }) {
  const approvals = ["never", "never", "never", "never", "never", "self", "self", "manager", "two", "chain"];
  const approval = focus.approval ?? time.pick(approvals);
  const changesSettings = focus.changesSettings ?? time.chance(0.4);
  return {
    approval,
    changesSettings,
    client: time.pick(["chat", "chat", "chat", "gateway", "keyed"]),
    account: time.pick(["a", "a", "a", "b"]),
    // Only a resource orders a job among other changes, since the runtime does not see when it takes effect.
    locks: (hasLongWork && changesSettings) || time.chance(0.55),
    // A restored store would forget that a grant was used or revoked.
    remembers: approval === "self" && !isRestored && time.chance(0.6),
    ...focus,
  };
}
