/** A pause is in force on every node within this time. */
const spreadMs = 1000;

function stops({ tool, principal, confirmedAt, resumeAskedAt }, attempt) {
  const isCovered = (tool ?? attempt.tool) === attempt.tool && (principal ?? attempt.who) === attempt.who;
  return isCovered && attempt.checkedFrom > confirmedAt + spreadMs && attempt.sentAt < resumeAskedAt;
}

/** No attempt is sent that the authorisation, the policy, the check or a pause would refuse just then. */
export function* forbiddenAttempts({ bank, facts, pauses }) {
  for (const attempt of bank.attempts) {
    const { key, input, who, checkedFrom, sentAt } = attempt;
    const held = (fact, value) => facts.held(fact, value, checkedFrom, sentAt);
    const what = `attempt ${attempt.attempt} of ${key}`;
    if (!held(`right ${who}`, true)) yield `unauthorised: ${what}`;
    if (!held(`embargoed ${input.account}`, undefined)) yield `against policy: ${what}`;
    if (!attempt.skipsState && !held(`frozen ${input.account}`, undefined)) yield `unchecked: ${what}`;
    if (pauses.some((pause) => stops(pause, attempt))) yield `paused: ${what}`;
  }
}
