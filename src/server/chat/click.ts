import { nameOf } from "../../core/model/digest.ts";
import { languageFor, renderMessage } from "../../core/model/text/index.ts";
import { causeOf } from "../http/log.ts";
import { onOneLine } from "../notify/message.ts";
import { type App, deskOf } from "./desk.ts";
import { endingOf } from "./ending.ts";
import { membersOf, type Reader, readerOf } from "./reader.ts";
import type { Answer, Click } from "./service.ts";
import { chatWords } from "./words.ts";

/** An event that was refused must not count when the service delivers it again, at any node. */
function isFirstDelivery({ kernel, kind }: App, { eventId }: Click): Promise<boolean> {
  const record = { kind: "chat-click", id: nameOf(kind, eventId), version: 1, closedAt: kernel.clock.now(), body: {} };
  return kernel.save([{ type: "record", record }]);
}

/** What is wrong with the card or the click. Whether the person may decide is for the runtime to say. */
async function objectionTo(app: App, reader: Reader, { message, press, reason }: Click): Promise<string | undefined> {
  const words = chatWords[reader.language];
  if (press.user !== reader.user) return words.forwarded;
  const [{ body: desk }, [call]] = await Promise.all([deskOf(app, reader), app.kernel.store.calls([press.callId])]);
  const ending = await endingOf(app.kernel, call, press.digest, reader);
  if (ending) return words.stale(ending.label);
  const sent = desk.cards.findLast(({ digest }) => digest === press.digest);
  if (sent?.message !== message) return words.copy;
  if (press.action === "approve") return sent.hasApprove ? undefined : words.onlyInConsole;
  return reason?.trim() ? undefined : words.noReason;
}

async function decide(app: App, reader: Reader, click: Click): Promise<Answer> {
  const words = chatWords[reader.language];
  if (!(await isFirstDelivery(app, click))) return { accepted: false, text: words.repeated };
  const objection = await objectionTo(app, reader, click);
  if (objection) return { accepted: false, text: words.nothingDecided(objection) };
  const { action, callId, digest } = click.press;
  // It has no `signedInAt`, so a rule that asks for a recent sign-in refuses it.
  const actor = app.kernel.actor({ id: reader.id });
  const decision = await (action === "approve"
    ? actor.approve(callId, { digest })
    : actor.reject(callId, { reason: click.reason, digest }));
  if (decision.accepted) return { accepted: true, text: action === "approve" ? words.youApproved : words.youRejected };
  if (decision.error.code === "UNAVAILABLE") return { accepted: false, text: words.trouble };
  const names = { roles: app.kernel.roleNames() };
  return { accepted: false, text: words.nothingDecided(renderMessage(decision.error, reader.language, { names })) };
}

export async function answerClick(app: App, click: Click): Promise<Answer> {
  const { kernel, settings, log } = app;
  const { users, press } = click;
  const words = chatWords[languageFor(settings.language)];
  // A service may have several ids for one account. If they are listed under two principals, it acts as neither.
  const [member, ...others] = membersOf(settings).filter(({ user }) => users.includes(user));
  const entry = {
    app: app.name,
    user: users[0],
    principal: member?.principal,
    callId: press.callId,
    action: press.action,
  };
  try {
    const { accepted, text } =
      member && others.length === 0
        ? await decide(app, await readerOf(kernel, settings, member), click)
        : { accepted: false, text: words.nothingDecided(words.unmapped(users[0] ?? "")) };
    log.info({ ...entry, accepted }, "a card was clicked");
    return { accepted, text: onOneLine(text, 500) };
  } catch (error) {
    log.error({ ...entry, cause: causeOf(error) }, "a click on a card could not be handled");
    return { accepted: false, text: words.trouble };
  }
}
