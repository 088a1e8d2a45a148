import type { Ledger } from "../ledger/ledger.ts";
import type { Call } from "../model/call.ts";
import type { Clock } from "../model/clock.ts";
import { nameOf } from "../model/digest.ts";
import { refuse } from "../model/errors.ts";
import type { Write } from "../model/store.ts";
import { say } from "../model/text/phrase.ts";
import type { Semaphores } from "../scheduling/semaphore.ts";
import { asRefusal } from "../tools/guard.ts";

/** Calls, grouped so that the record stays small. A group counts until its last call leaves the period. */
type Groups = { first: number; last: number; calls: number }[];

interface RateServices {
  ledger: Ledger;
  clock: Clock;
  locks: Semaphores;
}

const groupsPerPeriod = 32;

function rateName(call: Call): string {
  return nameOf(call.owner, call.tool);
}

/** The write that counts this call, which conflicts if another was counted first. Refuses past the limit. */
export async function countCall(
  { ledger: { store }, clock }: RateServices,
  call: Call,
  limit: { calls: number; perMs: number },
): Promise<Write> {
  const id = rateName(call);
  const record = await store.record<Groups>("rate", id);
  const now = clock.now();
  const groups = (record?.body ?? []).filter((group) => group.last + limit.perMs > now);
  if (groups.reduce((sum, group) => sum + group.calls, 0) >= limit.calls) {
    const retryAfterMs = (groups[0]?.last ?? now) + limit.perMs - now;
    const message = say("rate_limited", { tool: call.tool, calls: limit.calls, perMs: limit.perMs });
    throw refuse("RATE_LIMITED", message, { retryAfterMs });
  }
  const newest = groups.at(-1);
  if (newest && now - newest.first < limit.perMs / groupsPerPeriod) {
    newest.last = Math.max(newest.last, now);
    newest.calls += 1;
  } else groups.push({ first: now, last: now, calls: 1 });
  const version = (record?.version ?? 0) + 1;
  return {
    type: "record",
    record: { kind: "rate", id, version, closedAt: Math.ceil(now + limit.perMs), body: groups },
  };
}

/**
 * Runs `commit` with the write that counts the call. Calls of this process take turns, so that they lose no races.
 * Undefined if others have used up the limit since the call was checked.
 */
export async function counting<Result>(
  services: RateServices,
  call: Call,
  limit: { calls: number; perMs: number },
  commit: (count: Write) => Promise<Result>,
): Promise<Result | undefined> {
  const unlock = await services.locks.acquire(rateName(call), 1);
  try {
    return await commit(await countCall(services, call, limit));
  } catch (error) {
    asRefusal(error);
    return undefined;
  } finally {
    unlock?.();
  }
}

/** A read is stored only when it has ended, so it is counted first, by itself. */
export async function chargeRead(
  services: RateServices,
  call: Call,
  limit: { calls: number; perMs: number },
): Promise<void> {
  while (!(await counting(services, call, limit, (count) => services.ledger.write([count])))) {
    await countCall(services, call, limit);
  }
}
