import { outcomeOf } from "../access/views.ts";
import { cancelStep } from "../ledger/steps.ts";
import { isRequesters } from "../model/approval-rule.ts";
import type { Call, Origin } from "../model/call.ts";
import { isSameResponse } from "../model/call.ts";
import { nameOf } from "../model/digest.ts";
import type { Outcome } from "../model/outcome.ts";
import { type CallState, isOpen } from "../model/states.ts";
import { say } from "../model/text/phrase.ts";
import type { Told } from "../model/text/reader.ts";
import { markReported } from "../pipeline/deliver.ts";
import type { PipelineServices } from "../pipeline/services.ts";
import type { ConversationServices } from "./services.ts";

const takenKind = "taken-updates";

async function unreportedIn(
  { ledger }: PipelineServices,
  stream: string,
  states?: readonly CallState[],
): Promise<{ row: Call; final: Call }[]> {
  const found: { row: Call; final: Call }[] = [];
  for await (const row of ledger.scan({ stream, unreported: true, states }))
    found.push({ row, final: await ledger.final(row) });
  return found;
}

/** The endings and new holds that the model has not been told, each given once, whichever process asks. */
export async function takeUpdates(services: PipelineServices, origin: Origin, key?: string): Promise<Outcome[]> {
  const unreported = await unreportedIn(services, origin.stream);
  const outcomes = new Map<string, Outcome>();
  if (key !== undefined) {
    const news = unreported.filter(({ final }) => !isOpen(final.state) || final.shownIn === null);
    for (const final of await takenUnder(services, origin, key, news)) outcomes.set(final.id, outcomeOf(final));
  }
  for (const { row, final } of unreported) {
    if (await markReported(services, row, final, origin.turnKey)) outcomes.set(final.id, outcomeOf(final));
  }
  return [...outcomes.values()];
}

/** Adds to the calls that a request with this key reports. It comes before they are marked, so a lost reply loses none. */
async function takenUnder(
  { ledger, clock }: PipelineServices,
  { stream, owner }: Origin,
  key: string,
  news: readonly { final: Call }[],
): Promise<Call[]> {
  const id = nameOf(stream, key);
  for (;;) {
    const { version = 0, body: known = [] } = (await ledger.store.record<string[]>(takenKind, id)) ?? {};
    const body = [...new Set([...known, ...news.map(({ final }) => final.id)])];
    const record = { kind: takenKind, id, version: version + 1, owner, closedAt: clock.now(), body };
    if (body.length > known.length && !(await ledger.write([{ type: "record", record }]))) continue;
    return (await Promise.all(body.map((callId) => ledger.finalOf(callId)))).filter((call) => call !== undefined);
  }
}

function awaitsRequesterAlone({ state, approval, detached }: Call): boolean {
  return state === "held" && !detached && !approval.earlier && approval.requirements.every(isRequesters);
}

/** The user has moved on from what earlier turns left waiting for them, unless it was proposed again since. */
export async function withdrawEarlierHolds(services: ConversationServices, origin: Origin): Promise<void> {
  const all = await unreportedIn(services, origin.stream, ["checking", "held", "repeated"]);
  const open = all.filter(({ final }) => awaitsRequesterAlone(final));
  if (open.every(({ row }) => row.turnKey === origin.turnKey)) return;
  const { turns } = await services.outlines.of(origin.stream);
  const isEarlier = (turnKey: string): boolean =>
    (turns.get(turnKey) ?? turns.size) < (turns.get(origin.turnKey) ?? turns.size);
  const isLeft = ({ id }: Call): boolean =>
    all.every(({ row, final }) => final.id !== id || (!row.detached && isEarlier(row.turnKey)));
  const withdraw = (known: Call, isStillSo: (call: Call) => boolean, why: Told): Promise<Call> =>
    services.ledger.update(known, (call) =>
      isStillSo(call) ? cancelStep(call, why, { reason: why.message }) : undefined,
    );
  for (const { row, final: held } of open) {
    // Nobody can have moved on from a hold that they had not been shown before this turn.
    const wasShown = held.shownIn === undefined || (held.shownIn !== null && isEarlier(held.shownIn));
    if (row.id !== held.id || !isLeft(held) || !wasShown) continue;
    // These go first, or the hold's end would set them running.
    for (const { row: queued } of all) {
      if (queued.state !== "checking" || !held.resource || queued.resource !== held.resource) continue;
      if (queued.tool !== held.tool && !isSameResponse(queued, held)) continue;
      const message = say("moved_on_before");
      if (isLeft(queued)) await withdraw(queued, ({ state }) => state === "checking", message);
      // Proposed again, it no longer depends on its first response.
      else
        await services.ledger.update(queued, ({ follows }) => (follows ? { set: { follows: undefined } } : undefined));
    }
    await withdraw(held, awaitsRequesterAlone, say("moved_on"));
  }
}
