import type { Requirement } from "../../model/approval-rule.ts";

/**
 * Gives each signer at most one requirement, so that as many places as possible are filled, and a chain's earliest
 * steps before any other. `eligible` lists, for each signer, the indexes of the requirements that they could meet.
 * The answer lists, for each requirement, the indexes of its signers.
 */
export function assign(requirements: readonly Requirement[], eligible: readonly (readonly number[])[]): number[][] {
  const placeOf = new Map<number, number>();
  // A signer who is taken may move here if someone else can fill the place that they leave.
  const fill = (place: number, tried: Set<number>): boolean =>
    eligible.some((places, signer) => {
      if (!places.includes(place) || tried.has(signer)) return false;
      tried.add(signer);
      const taken = placeOf.get(signer);
      if (taken !== undefined && !fill(taken, tried)) return false;
      placeOf.set(signer, place);
      return true;
    });
  const rank = ({ step = Number.MAX_SAFE_INTEGER }: Requirement): number => step;
  for (const [place, { count }] of [...requirements.entries()].sort(([, a], [, b]) => rank(a) - rank(b))) {
    for (let filled = 0; filled < count && fill(place, new Set()); filled++);
  }
  return requirements.map((_, place) => [...eligible.keys()].filter((signer) => placeOf.get(signer) === place));
}

/** The requirements for which one more signer would fill a place, if need be by freeing a signer for another. */
export function withRoom(requirements: readonly Requirement[], eligible: readonly (readonly number[])[]): number[] {
  const filled = assign(requirements, eligible).flat().length;
  return [...requirements.keys()].filter(
    (place) => assign(requirements, [...eligible, [place]]).flat().length > filled,
  );
}
