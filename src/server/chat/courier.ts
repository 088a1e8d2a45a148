import { isDeepStrictEqual } from "node:util";
import type { Approval } from "../../core/model/api.ts";
import { nameOf } from "../../core/model/digest.ts";
import { backoffMs } from "../../core/scheduling/backoff.ts";
import { causeOf } from "../http/log.ts";
import { deliveryMs } from "../notify/deliver.ts";
import { noticeWords } from "../notify/message.ts";
import { consolePage } from "../notify/notice.ts";
import { afterTurns, paceForPeople } from "../notify/pace.ts";
import { approvalCard, type Card, plainCard } from "./card.ts";
import { type App, type Desk, type DeskRecord, deskIdOf, deskOf, type SentCard, saveDesk } from "./desk.ts";
import { type Awaiting, digestOfCard, planFor, type Step } from "./plan.ts";
import { type Member, type Reader, readerOf } from "./reader.ts";
import { ChatError } from "./service.ts";
import { chatWords } from "./words.ts";

/** A step makes up to four requests. If its node dies, another takes over after this long. */
const leaseMs = 5 * deliveryMs;
const longestWaitMs = 900_000;
/** About a day of tries. By then the message has probably been deleted. */
const mostUpdateFailures = 128;

function post({ service }: App, reader: Reader, desk: Desk, card: Card): Promise<string> {
  return service.send(reader.user, card, nameOf(deskIdOf(reader), `${desk.sent}`, digestOfCard(card)));
}

async function sendCard(app: App, reader: Reader, desk: Desk, approval: Approval, isBrief = false): Promise<SentCard> {
  const { callId, digest, id } = approval;
  const card = await approvalCard(app.kernel, approval, { reader, url: consolePage(app.url, `inbox/${id}`), isBrief });
  try {
    const message = await post(app, reader, desk, card);
    return { message, callId, digest, shown: digestOfCard(card), hasApprove: card.approve !== undefined, isBrief };
  } catch (error) {
    // A company's filter may refuse what a preview says. The approver must still hear of the call.
    if (isBrief || !(error instanceof ChatError && error.isAboutContent)) throw error;
    return sendCard(app, reader, desk, approval, true);
  }
}

function withCard(desk: Desk, { message }: SentCard, changes: Partial<SentCard> | "drop"): Desk {
  const changed = (each: SentCard): SentCard[] => (changes === "drop" ? [] : [{ ...each, ...changes }]);
  return { ...desk, cards: desk.cards.flatMap((each) => (each.message === message ? changed(each) : each)) };
}

function afterSending(desk: Desk, now: number, heardOf: Awaiting[]): Desk {
  const told = { ...desk.told, ...Object.fromEntries(heardOf.map((each) => [each.approval.digest, each.notices])) };
  const spentUntil = afterTurns(paceForPeople, desk.spentUntil, now, 1);
  return { ...desk, told, spentUntil, sent: desk.sent + 1, failures: 0 };
}

async function take(app: App, reader: Reader, desk: Desk, step: Step): Promise<Desk> {
  if (step.type === "update") {
    const { sent, card, isLast } = step;
    await app.service.update(sent.message, card);
    const shown = { shown: digestOfCard(card), hasApprove: card.approve !== undefined, failures: 0 };
    return withCard(desk, sent, isLast ? "drop" : shown);
  }
  if (step.type === "send") {
    const sent = await sendCard(app, reader, desk, step.awaiting.approval);
    return afterSending({ ...desk, cards: [...desk.cards, sent] }, app.kernel.clock.now(), [step.awaiting]);
  }
  const title = noticeWords[reader.language].inbox(step.all.length);
  const options = { reader, url: consolePage(app.url, "inbox") };
  await post(app, reader, desk, plainCard(title, "waiting", chatWords[reader.language].gathered, options));
  return afterSending(desk, app.kernel.clock.now(), step.all);
}

/** A card that can't be updated holds up neither the others nor new ones. */
function afterFailure({ kernel }: App, desk: Desk, step: Step, error: unknown): Desk {
  const now = kernel.clock.now();
  const failures = ((step.type === "update" ? step.sent : desk).failures ?? 0) + 1;
  const retry = { failures, retryAt: now + backoffMs(failures, 1000, longestWaitMs, () => kernel.random()) };
  const restMs = error instanceof ChatError ? (error.retryAfterMs ?? 0) : 0;
  const resting = { ...desk, busyUntil: now + Math.min(restMs, longestWaitMs) };
  if (step.type !== "update") return { ...resting, ...retry };
  const isBrief = step.sent.isBrief || (error instanceof ChatError && error.isAboutContent);
  return withCard(resting, step.sent, failures < mostUpdateFailures ? { ...retry, isBrief } : "drop");
}

/** Takes the steps under a lease, which each write renews. It leaves the desk due, so that a crash loses nothing. */
async function takeSteps(app: App, reader: Reader, read: DeskRecord, first: Desk, steps: Step[]): Promise<void> {
  const { kernel, log } = app;
  const save = (record: DeskRecord, desk: Desk, keepsLease: boolean): Promise<DeskRecord | undefined> => {
    const busyUntil = keepsLease ? kernel.clock.now() + leaseMs : desk.busyUntil;
    return saveDesk(app, record, { ...desk, busyUntil }, Math.max(kernel.clock.now(), busyUntil));
  };
  let desk = first;
  let record = await save(read, desk, true);
  for (const step of steps) {
    if (!record) return;
    const entry = { app: app.name, principal: reader.principal, step: step.type };
    try {
      desk = await take(app, reader, desk, step);
    } catch (error) {
      await save(record, afterFailure(app, desk, step, error), false);
      return log.warn({ ...entry, cause: causeOf(error) }, "a chat message was not delivered, and will be tried again");
    }
    const goesOn = step !== steps.at(-1) && !kernel.closing.aborted;
    record = await save(record, desk, goesOn);
    log.info(entry, "a chat message was delivered");
    if (!goesOn) return;
  }
}

/**
 * Brings one person's cards up to date, and sends those that they lack. If another node is at it, this does nothing:
 * that node looks again after it lets go, and so sees whatever prompted this visit.
 */
export async function visit(app: App, member: Member, onUnknownRights: (error: unknown) => void): Promise<void> {
  const { kernel } = app;
  while (!kernel.closing.aborted) {
    const record = await deskOf(app, member);
    if (record.body.busyUntil > kernel.clock.now()) return;
    const reader = await readerOf(kernel, app.settings, member);
    const inbox = await kernel
      .actor({ id: reader.id })
      .approvals({ limit: 1000 })
      .catch((error) => void onUnknownRights(error));
    const { desk, steps, dueAt } = await planFor(app, reader, record.body, inbox);
    if (steps.length > 0) await takeSteps(app, reader, record, desk, steps);
    else if (dueAt === record.dueAt && isDeepStrictEqual(desk, record.body)) return;
    else if (await saveDesk(app, record, desk, dueAt)) return;
  }
}
