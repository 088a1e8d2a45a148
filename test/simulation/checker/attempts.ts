const managersNeeded = { never: 0, self: 0, manager: 1, two: 2 };

/** Why the people who signed do not allow this attempt, if they don't. */
function objectionTo(attempt, world) {
  const { facts, clockErrorMs } = world;
  const { key, input, target, who, version, checkedFrom, sentAt } = attempt;
  const held = (fact, value) => facts.held(fact, value, checkedFrom, sentAt);
  const given = world.signatures.filter(({ hold, at }) => hold.callId === key && at <= sentAt);
  if (given.length === 0) return input.approval === "never" ? undefined : "nobody signed it";

  const { hold } = given.at(-1);
  const { arguments: shown, details } = hold.preview;
  const signers = new Set(given.filter((signature) => signature.hold === hold).map(({ by }) => by));
  const managers = [...signers].filter((by) => by !== who && held(`right ${by}`, true));
  const isConditionalResend = attempt.isConditional && attempt.attempt > 1;
  if (Object.keys(input).some((field) => shown[field] !== input[field])) return "its arguments are not those shown";
  if (details.fee !== target.fee) return "its target is not the one shown";
  if (!isConditionalResend && !held(`fee ${input.account}`, details.fee)) return "its preview no longer holds";
  if (managers.length < managersNeeded[input.approval]) return "too few signers have the right";
  if (attempt.attempt === 1 && checkedFrom >= hold.expiresAt + clockErrorMs) return "its approval had expired";
  if (attempt.attempt === 1 && (hold.version ?? version) !== version) return "another version was signed";
  return undefined;
}

/** No attempt is sent that the authorisation, the policy, the check or the signed preview would refuse just then. */
export function* forbiddenAttempts(world) {
  for (const attempt of world.bank.attempts) {
    const { key, input, who, checkedFrom, sentAt } = attempt;
    const held = (fact, value) => world.facts.held(fact, value, checkedFrom, sentAt);
    const what = `attempt ${attempt.attempt} of ${key}`;
    const isConditionalResend = attempt.isConditional && attempt.attempt > 1;
    if (!held(`right ${who}`, true)) yield `unauthorised: ${what}`;
    if (!held(`embargoed ${input.account}`, undefined)) yield `against policy: ${what}`;
    if (!isConditionalResend && !held(`frozen ${input.account}`, undefined)) yield `unchecked: ${what}`;
    const objection = objectionTo(attempt, world);
    if (objection) yield `unapproved: ${what}: ${objection}`;
  }
}
