import type { Purged } from "../core/audit/retention.ts";
import { seal } from "../core/audit/sealer.ts";
import type { Store } from "../core/model/store.ts";
import { foldTallies } from "./figures.ts";

/** Seals every commit so far, and adds those commits to the figures. */
export function sealPending(store: Store, secrets: readonly string[], now: number): Promise<void> {
  return seal(store, secrets, now, (pending) =>
    foldTallies(
      store,
      pending.flatMap(({ tallies }) => tallies),
    ),
  );
}

/** Deletes what ended before `horizon`, once it is sealed and counted. */
export async function purgeBefore(
  store: Store,
  horizon: number,
  secrets: readonly string[],
  now: number,
  signal?: AbortSignal,
): Promise<Purged> {
  const { purgeEnded } = await import("../core/audit/retention.ts");
  return purgeEnded(store, horizon, secrets, now, () => sealPending(store, secrets, now), signal);
}
