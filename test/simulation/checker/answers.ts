import { likenessOf } from "../people/wish.ts";
import { isOpen } from "./rest.ts";

/** A setting with no resource is its owner's alone, since nothing orders two people's changes to it. */
const settingOf = ({ input, who }) => (input.locks ? input.account : who);

/**
 * Proposing an approved call again is how a client fetches its result. While that result and those of the approved
 * calls that overtook it are all still to be fetched, the proposal is therefore the wish that made the call.
 */
function isCollection({ signatures, statements }, { wish, callId, changedSince, isDelivery }, overtaker) {
  const awaitsCollection = (id) =>
    signatures.some(({ hold }) => hold.callId === id) &&
    !statements.some((told) => told.callId === id && told.isDelivery && told.moment < wish.madeAt);
  // A look-up by id is no replay, so it has no `changedSince`.
  const isCandid = changedSince || !wish.input.locks || isDelivery === undefined;
  return awaitsCollection(callId) && awaitsCollection(overtaker.key) && isCandid;
}

/** A wish is meant to follow the change before it in its response, and its owner's that queue for the same tool and record. */
function callsAhead({ statements }, { wish, follows }) {
  const isAhead = (told) =>
    told.moment < wish.madeAt &&
    told.wish?.who === wish.who &&
    told.wish.verb === "set" &&
    told.wish.kind === wish.kind;
  return [follows, ...(wish.input.locks ? statements.filter(isAhead).map(({ callId }) => callId) : [])];
}

/** Whether the setting had the wished value at some moment between the wish and the answer. */
function wasSet(world, statement) {
  const { bank, misjudged, forgotten } = world;
  const { wish, moment } = statement;
  // A restored backup revives a call that had ended before this wish ran.
  const isRevived = (key) => moment < forgotten.to && bank.find(key)?.moment > forgotten.to;
  const ahead = callsAhead(world, statement).filter((key) => !misjudged.has(key) && !isRevived(key));
  const madeAt = Math.max(wish.madeAt, ...ahead.map((key) => bank.find(key)?.moment ?? 0));
  const history = bank.effects.filter((effect) => effect.verb === "set" && settingOf(effect) === settingOf(wish));
  const isOvertaken = (effect) =>
    history.some(
      (other) =>
        other.moment > effect.moment &&
        other.moment <= madeAt &&
        other.input.value !== wish.input.value &&
        !misjudged.has(other.key) &&
        !isCollection(world, statement, other),
    );
  return history.some(
    (effect) => effect.input.value === wish.input.value && effect.moment < moment && !isOvertaken(effect),
  );
}

function wasCarriedOut(world, statement) {
  const { wish, callId, moment } = statement;
  if (!wish) return world.bank.effects.some((effect) => effect.key === callId && effect.moment < moment);
  return wish.verb === "set"
    ? wasSet(world, statement)
    : wish.effectsSinceMade().some((effect) => effect.moment < moment);
}

/** Someone who has lost the right to a call is refused an answer, which says nothing of what became of the call. */
function isRefusalToAnswer({ facts }, { wish, error, at }) {
  return wish && error?.code === "FORBIDDEN" && facts.held(`right ${wish.who}`, false, 0, at);
}

/** "succeeded" means carried out and not overtaken before it was wished. "failed" means no effect, ever. */
export function* untrueAnswers(world, { calls }) {
  const { bank, statements, wishes, misjudged, forgotten } = world;
  const isForgotten = ({ moment }) => moment > forgotten.from && moment < forgotten.to;
  // The runtime passes an operator's word on, and a restored store has lost what it learnt after the backup.
  const isKnowable = (callId) =>
    !misjudged.has(callId) && !(bank.find(callId)?.moment > forgotten.from && bank.find(callId).sentAt <= forgotten.at);

  // Whoever is told that an open call is theirs will take its success for that of their wish.
  const hasSucceeded = (callId) => calls.some(({ id, state }) => id === callId && state === "succeeded");
  const implied = statements
    .filter(({ wish, status, callId }) => wish && !["succeeded", "failed"].includes(status) && hasSucceeded(callId))
    .map((statement) => ({ ...statement, status: "succeeded", moment: Infinity, changedSince: true }));

  for (const statement of [...statements, ...implied]) {
    const { status, callId, wish } = statement;
    const subject = wish ? `${likenessOf(wish)} (${callId})` : callId;
    if (status === "succeeded" && !wasCarriedOut(world, statement))
      yield `dropped: ${subject} was said to have succeeded`;
    if (isForgotten(statement)) continue;
    if (status === "failed" && bank.find(callId) && isKnowable(callId) && !isRefusalToAnswer(world, statement))
      yield `misreported: ${subject} was said to have failed`;
    if (["held", "pending"].includes(status) && !calls.some(({ id }) => id === callId))
      yield `lost: ${subject} was said to be ${status}, and is not stored`;
  }
  for (const wish of wishes.filter(({ verb, requests }) => verb !== "set" && requests > 0 && !world.isRestored)) {
    const hasFailed = wish.answers.length >= wish.requests && wish.answers.every(({ status }) => status === "failed");
    const isLast = wishes.findLast((other) => likenessOf(other) === likenessOf(wish)) === wish;
    if (hasFailed && isLast && wish.effectsSinceMade().some(({ key }) => isKnowable(key)))
      yield `misreported: every request for ${likenessOf(wish)} was said to have failed`;
  }
  for (const { id, state } of calls.filter(
    (call) => !isOpen(call) && call.state !== "errored" && isKnowable(call.id),
  )) {
    if ((state === "succeeded") !== Boolean(bank.find(id))) yield `misreported: ${id} is stored as ${state}`;
  }
  for (const { key, isConfirmed, node } of bank.attempts) {
    const call = calls.find(({ id }) => id === key);
    if (isConfirmed && !node.isDead && call?.state !== "succeeded")
      yield `misreported: the bank confirmed ${key}, and it is stored as ${call?.state}`;
  }
}
