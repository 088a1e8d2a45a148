import type { Approval } from "../../core/model/api.ts";
import type { Call } from "../../core/model/call.ts";
import { nameOf } from "../../core/model/digest.ts";
import { approvalIdOf } from "../../core/model/ids.ts";
import { isOpen } from "../../core/model/states.ts";
import { consolePage } from "../notify/notice.ts";
import { nextTurnAt, paceForPeople, turnsLeft } from "../notify/pace.ts";
import { approvalCard, type Card, plainCard } from "./card.ts";
import type { App, Desk, SentCard } from "./desk.ts";
import { type Ending, endingOf } from "./ending.ts";
import type { Reader } from "./reader.ts";
import { chatWords } from "./words.ts";

/** An approval that awaits the reader, and how many notices it has had. */
export interface Awaiting {
  approval: Approval;
  notices: number;
}

export type Step =
  | { type: "update"; sent: SentCard; card: Card; isLast: boolean }
  | { type: "send"; awaiting: Awaiting }
  | { type: "gather"; all: Awaiting[] };

export interface Plan {
  /** Without what needs no more following. */
  desk: Desk;
  steps: Step[];
  /** When a step that has to wait can be taken. */
  dueAt: number | undefined;
}

/** Approvals that were gathered get their cards while the reader has fewer than this many to decide. */
const cardsAtOnce = 5;
const lateSuccessMs = 3_600_000;

export function digestOfCard(card: Card): string {
  return nameOf(JSON.stringify(card));
}

/** Until when a card follows its call. A failure can still turn into a late success. */
function followedUntil(call: Call): number {
  if (isOpen(call.state)) return Number.POSITIVE_INFINITY;
  return call.state === "failed" ? (call.settledAt ?? 0) + lateSuccessMs : 0;
}

/** What a sent card should say now, and until when that may change. It gives nothing if that can't be known. */
async function presentCard(
  { kernel, url }: App,
  reader: Reader,
  sent: SentCard & { isReplaced: boolean },
  call: Call | undefined,
  inbox: Approval[] | undefined,
): Promise<{ card: Card; until: number } | undefined> {
  const words = chatWords[reader.language];
  const options = { reader, url: consolePage(url, `inbox/${approvalIdOf(sent.callId)}`), isBrief: sent.isBrief };
  const closed = (label: string): { card: Card; until: number } => ({
    card: plainCard(label, "over", undefined, options),
    until: 0,
  });
  if (sent.isReplaced) return closed(words.replaced);
  const ending = await endingOf(kernel, call, sent.digest, reader);
  const approval = call && !call.erased ? kernel.view(call, "owner").approval : undefined;
  // Another preview must not appear under the old card's name.
  if (!call || approval?.digest !== sent.digest) return closed(ending?.label ?? words.gone);

  const until = followedUntil(call);
  const showing = async (which: Approval, how?: Ending): Promise<{ card: Card; until: number }> => ({
    card: await approvalCard(kernel, which, { ...options, ending: how }),
    until,
  });
  if (!inbox) return ending && showing(approval, { ...ending, text: undefined });
  const turn = inbox.find(({ digest }) => digest === sent.digest);
  if (turn && !ending) return showing(turn);
  // Someone who could no longer open the call in the console learns no more of it here.
  if (!(await kernel.actor({ id: reader.id }).inspect(call.id))) return closed(words.notYourTurn);
  const others: Ending = approval.signedBy.includes(reader.id)
    ? { label: words.signed, tone: "good", isOpen: true }
    : { label: words.notYourTurn, tone: "over", isOpen: true };
  return showing(approval, ending ?? others);
}

async function planUpdates(
  app: App,
  reader: Reader,
  desk: Desk,
  calls: Map<string, Call>,
  inbox: Approval[] | undefined,
): Promise<{ cards: SentCard[]; steps: Step[]; waits: number[] }> {
  const [cards, steps, waits]: [SentCard[], Step[], number[]] = [[], [], []];
  const now = app.kernel.clock.now();
  for (const sent of desk.cards) {
    const isReplaced = desk.cards.findLast(({ digest }) => digest === sent.digest) !== sent;
    const present = await presentCard(app, reader, { ...sent, isReplaced }, calls.get(sent.callId), inbox);
    const { card, until = Number.POSITIVE_INFINITY } = present ?? {};
    const isTrue = !card || digestOfCard(card) === sent.shown;
    if (isTrue && until <= now) continue;
    cards.push(sent);
    if (isTrue) waits.push(until);
    else if (sent.retryAt && sent.retryAt > now) waits.push(sent.retryAt);
    else steps.push({ type: "update", sent, card, isLast: until <= now });
  }
  return { cards, steps, waits: waits.filter(Number.isFinite) };
}

/** A card for each while the pace allows. The last turn goes to one message for all the rest. */
function planSends(desk: Desk, inbox: Approval[], calls: Map<string, Call>, now: number): Step[] | "later" {
  const [fresh, gathered]: [Awaiting[], Awaiting[]] = [[], []];
  for (const approval of inbox) {
    const { notices = 0, why } = calls.get(approval.callId)?.approval?.progress ?? {};
    const told = desk.told[approval.digest];
    if (told === undefined || (why === "reminder" && notices > told)) fresh.push({ approval, notices });
    else if (!desk.cards.some(({ digest }) => digest === approval.digest)) gathered.push({ approval, notices });
  }
  const room = Math.max(0, cardsAtOnce - (inbox.length - gathered.length));
  const wanted = [...fresh, ...gathered.slice(0, room)].map((awaiting): Step => ({ type: "send", awaiting }));
  const turns = now < desk.retryAt ? 0 : turnsLeft(paceForPeople, desk.spentUntil, now);
  if (turns === 0 && wanted.length > 0) return "later";
  if (fresh.length <= turns) return wanted.slice(0, turns);
  return [...wanted.slice(0, turns - 1), { type: "gather", all: fresh.slice(turns - 1) }];
}

/**
 * Compares what the reader has been sent with how their approvals stand. `inbox` is absent if their rights can't be
 * looked up now, and then only the cards of calls that have moved on are touched.
 */
export async function planFor(app: App, reader: Reader, desk: Desk, inbox: Approval[] | undefined): Promise<Plan> {
  const ids = [...new Set([...desk.cards, ...(inbox ?? [])].map(({ callId }) => callId))];
  const calls = new Map((ids.length > 0 ? await app.kernel.store.calls(ids) : []).map((call) => [call.id, call]));
  const { cards, steps, waits } = await planUpdates(app, reader, desk, calls, inbox);
  const sends = inbox ? planSends(desk, inbox, calls, app.kernel.clock.now()) : [];
  if (sends === "later") waits.push(Math.max(desk.retryAt, nextTurnAt(paceForPeople, desk.spentUntil)));
  else steps.push(...sends);
  const awaited = new Set(inbox?.map(({ digest }) => digest));
  const told = inbox ? Object.fromEntries(Object.entries(desk.told).filter(([key]) => awaited.has(key))) : desk.told;
  return { desk: { ...desk, cards, told }, steps, dueAt: waits.length > 0 ? Math.min(...waits) : undefined };
}
