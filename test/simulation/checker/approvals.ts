/** Why a hold's signatures, whoever gave them, say nothing for this attempt. */
function flawOf(hold, attempt, { facts, clockErrorMs, pauses }) {
  const { input, target, version, checkedFrom, sentAt } = attempt;
  const { arguments: shown, details } = hold.preview;
  const pausedMs = pauses.reduce((sum, { askedAt, resumedAt }) => sum + resumedAt - askedAt + clockErrorMs, 0);
  if (Object.keys(input).some((field) => shown[field] !== input[field])) return "its arguments are not those shown";
  if (details.fee !== target.fee) return "its target is not the one shown";
  if (!attempt.skipsState && !facts.held(`fee ${input.account}`, details.fee, checkedFrom, sentAt))
    return "its preview no longer holds";
  if (attempt.attempt > 1) return undefined;
  if (checkedFrom >= hold.expiresAt + pausedMs + clockErrorMs) return "its approval had expired";
  return (hold.version ?? version) === version ? undefined : "another version was signed";
}

function signaturesOn({ signatures }, { key, sentAt }) {
  return signatures.filter(({ hold, at }) => hold.callId === key && at <= sentAt);
}

/** The signatures that speak for this attempt, by people who still have the right. */
export function signaturesFor(world, attempt) {
  const hasRight = ({ by }) => world.facts.held(`right ${by}`, true, attempt.checkedFrom, attempt.sentAt);
  return signaturesOn(world, attempt).filter((each) => !flawOf(each.hold, attempt, world) && hasRight(each));
}

/** Mia or her stand-in signed, and after that someone else in finance. */
function followsChain(world, attempt) {
  const { covers, clockErrorMs } = world;
  const standsIn = ({ by, at, endedAt }) =>
    covers.some((cover) => cover.by === by && cover.from <= endedAt && at < cover.until + clockErrorMs);
  const firsts = signaturesOn(world, attempt).filter((each) => each.by === "mia" || standsIn(each));
  return signaturesFor(world, attempt).some(
    (second) =>
      second.by === "fay" &&
      firsts.some((first) => first.hold === second.hold && first.by !== second.by && first.at <= second.endedAt),
  );
}

/** The requester's signatures on other calls whose grants cover this attempt. */
function grantsFor({ signatures, clockErrorMs }, { who, tool, input, version, checkedFrom, sentAt }) {
  return signatures.filter(
    ({ by, remember, hold, at, endedAt, revokedAt }) =>
      by === who &&
      remember &&
      hold.preview.tool === tool &&
      hold.preview.arguments.account === input.account &&
      (hold.version ?? version) === version &&
      at <= sentAt &&
      checkedFrom < endedAt + remember.forMs + clockErrorMs &&
      !(revokedAt < checkedFrom),
  );
}

function isSignedByRequester(world, attempt) {
  return signaturesFor(world, attempt).some(({ by }) => by === attempt.who);
}

function managersFor(world, attempt) {
  const signers = new Set(signaturesFor(world, attempt).map(({ by }) => by));
  return ["mia", "max"].filter((manager) => signers.has(manager)).length;
}

const meetsRule = {
  never: () => true,
  self: (world, attempt) => isSignedByRequester(world, attempt) || grantsFor(world, attempt).length > 0,
  manager: (world, attempt) => managersFor(world, attempt) >= 1,
  two: (world, attempt) => managersFor(world, attempt) >= 2,
  chain: followsChain,
};

/** No attempt is sent but as it was signed: by enough people, in a chain's order, or under a grant that still lasts. */
export function* unapprovedAttempts(world) {
  const granted = [];
  for (const attempt of world.bank.attempts) {
    const { key, who, tool, input } = attempt;
    const what = `attempt ${attempt.attempt} of ${key}`;
    const flaws = signaturesOn(world, attempt).map(({ hold }) => flawOf(hold, attempt, world));
    if (flaws.length > 0 && flaws.every(Boolean)) yield `unapproved: ${what}: ${flaws.at(-1)}`;
    else if (!meetsRule[input.approval](world, attempt)) yield `unapproved: ${what} lacks "${input.approval}"`;

    if (input.approval !== "self" || attempt.attempt > 1 || isSignedByRequester(world, attempt)) continue;
    granted.push(attempt);
    const uses = granted.filter((other) => other.who === who && other.tool === tool).length;
    const given = world.signatures.filter(({ by, hold }) => by === who && hold.preview.tool === tool);
    if (uses > given.reduce((sum, { remember }) => sum + (remember?.times ?? 0), 0))
      yield `unapproved: ${what} is more than its grants allow`;
  }
}
