import { likenessOf } from "../people/wish.ts";

/** No change happens more often than it was wished, without a record, or during another on its resource. */
export function* wrongEffects(world, { calls }) {
  const { bank, wishes, misjudged, lateResults, isRestored } = world;
  const isRecorded = ({ key }) => calls.some(({ id }) => id === key);
  const counted = bank.effects.filter((effect) => !misjudged.has(effect.key) && (!isRestored || isRecorded(effect)));
  const alike = (list, effect) => list.filter((other) => likenessOf(other) === likenessOf(effect));

  for (const [index, effect] of counted.entries()) {
    const what = `${likenessOf(effect)} (${effect.key})`;
    const soFar = alike(counted.slice(0, index + 1), effect);
    const meant =
      effect.verb === "refund"
        ? alike(bank.effects, { ...effect, verb: "pay" })
        : alike(wishes, effect).filter(({ madeAt }) => madeAt < effect.moment);
    const isSameCallTwice = soFar.filter(({ key }) => key === effect.key).length > 1;
    if (isSameCallTwice || (soFar.length > meant.length && !isRestored)) yield `doubled: ${what}`;
    if (!isRecorded(effect)) yield `unrecorded: ${what}`;
    if (effect.overlaps && misjudged.size === 0 && !isRestored) yield `overlapped: ${what}`;
  }

  // An operator's wrong "absent" frees a business key, until the late success takes it back.
  for (const attempt of bank.attempts.filter(
    ({ attempt, input, verb }) => attempt === 1 && input.keyed && verb === "pay",
  )) {
    const isTakenBack = ({ key }) => key !== attempt.key && lateResults.get(key) < attempt.checkedFrom;
    const isMeantOnce = alike(wishes, attempt).length === 1;
    if (isMeantOnce && alike(bank.effects, attempt).some(isTakenBack))
      yield `doubled: ${attempt.key} was sent after a late success under its key`;
  }
}
