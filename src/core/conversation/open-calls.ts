import { outcomeOf } from "../access/views.ts";
import type { Call } from "../model/call.ts";
import type { Outcome } from "../model/outcome.ts";
import { isOpen } from "../model/states.ts";
import { markReported } from "../pipeline/deliver.ts";
import { cancelStep } from "../pipeline/follow.ts";
import type { Origin } from "../pipeline/origin.ts";
import type { Services } from "../services.ts";

const pageSize = 1000;

async function unreportedIn({ ledger }: Services, stream: string): Promise<{ row: Call; final: Call }[]> {
  const found: { row: Call; final: Call }[] = [];
  for await (const row of ledger.scan({ stream, unreported: true }))
    found.push({ row, final: await ledger.final(row) });
  return found;
}

/** The outcomes that the model has not been told, each given once, whichever process asks. */
export async function takeUpdates(services: Services, stream: string): Promise<Outcome[]> {
  const outcomes = new Map<string, Outcome>();
  for (const { row, final } of await unreportedIn(services, stream)) {
    if (!isOpen(final.state) && (await markReported(services, row, final))) outcomes.set(final.id, outcomeOf(final));
  }
  return [...outcomes.values()];
}

/** The turns that were opened before this one. */
async function turnsBefore({ store }: Services, { stream, turnKey }: Origin): Promise<Set<string | undefined>> {
  const earlier = new Set<string | undefined>();
  for (let afterSequence: number | undefined; ; ) {
    const page = await store.entries({ stream, kinds: ["turn"], afterSequence, limit: pageSize });
    for (const { turn } of page) {
      if (turn === turnKey) return earlier;
      earlier.add(turn);
    }
    if (page.length < pageSize) return earlier;
    afterSequence = page.at(-1)?.sequence;
  }
}

function awaitsRequesterAlone({ state, approval, detached }: Call): boolean {
  return state === "held" && !detached && (approval?.requirements.every(({ role }) => role === undefined) ?? false);
}

/** The user has moved on from what earlier turns left waiting for them, unless it was proposed again since. */
export async function withdrawEarlierHolds(services: Services, origin: Origin): Promise<void> {
  const all = await unreportedIn(services, origin.stream);
  const open = all.filter(({ final }) => awaitsRequesterAlone(final));
  if (open.every(({ row }) => row.turnKey === origin.turnKey)) return;
  const earlier = await turnsBefore(services, origin);
  const isLeft = ({ id }: Call): boolean =>
    all.every(({ row, final }) => final.id !== id || (!row.detached && earlier.has(row.turnKey)));
  const withdraw = (known: Call, isStillSo: (call: Call) => boolean, message: string): Promise<Call> =>
    services.ledger.update(known, (call) =>
      isStillSo(call) ? cancelStep(call, message, { reason: message }) : undefined,
    );
  for (const { row, final: held } of open) {
    if (row.id !== held.id || !isLeft(held)) continue;
    // These go first, or the hold's end would set them running.
    for (const { row: queued } of all) {
      if (queued.state !== "checking" || queued.resource !== held.resource) continue;
      const message = "The user moved on without approving the call that this one waited for.";
      if (isLeft(queued)) await withdraw(queued, ({ state }) => state === "checking", message);
      // Proposed again, it no longer depends on its first response.
      else
        await services.ledger.update(queued, ({ follows }) => (follows ? { set: { follows: undefined } } : undefined));
    }
    await withdraw(held, awaitsRequesterAlone, "The user moved on without approving this call.");
  }
}
