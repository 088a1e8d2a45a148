const open = ["checking", "held", "ready", "running", "unknown"];

function isApproved({ input, target, attempt }, { approvals, revokedAt }) {
  return approvals.some(({ by, expiresAt, arguments: shown, details }) => {
    const isSame = Object.keys(input).every((field) => shown[field] === input[field]) && details.fee === target.fee;
    // The runtime answers for what was true when it loaded the target to check it for the last time.
    const hadRight = !(revokedAt[by] < target.loadedAt);
    return isSame && hadRight && (attempt > 1 || target.loadedAt < expiresAt);
  });
}

export function hasEnded(call) {
  return !open.includes(call.state) || call.attention === "unknown";
}

/** A call may also wait behind one that has reached an operator. */
export function isAtRest(call, calls) {
  const blocks = (other) => other.resource === call.resource && other.attention === "unknown";
  return hasEnded(call) || (call.state === "checking" && calls.some(blocks));
}

/** Holds the promise against the bank's own records, and what users were told. It uses none of the runtime's code. */
export function violations(world, calls) {
  const { bank, told, surprises } = world;
  const found = surprises.map((error) => `unexpected error: ${error.stack}`);
  const refs = bank.effects.map(({ input }) => input.ref);
  for (const [index, effect] of bank.effects.entries()) {
    const { ref, needsApproval } = effect.input;
    if (refs.indexOf(ref) !== index) found.push(`doubled: ${ref}`);
    if (needsApproval && !isApproved(effect, world)) found.push(`unapproved: ${ref}`);
    if (effect.isStale) found.push(`overlapped: ${ref}`);
    if (!calls.some(({ id }) => id === effect.key)) found.push(`unrecorded: ${ref}`);
  }
  for (const { status, callId, error, ref } of told) {
    if (status !== "failed" && !calls.some(({ id }) => id === callId)) found.push(`lost: ${ref}`);
    if (status === "succeeded" && !refs.includes(ref)) found.push(`lost: ${ref} was said to have succeeded`);
    // A commit that fails may have landed, and then recovery may still carry the call out.
    const isStoreDown = error?.message.startsWith("The store is unavailable");
    if (status === "failed" && !isStoreDown && bank.find(callId))
      found.push(`misreported: ${ref} was said to have failed`);
  }
  for (const call of calls) {
    const { ref } = call.arguments;
    if (!isAtRest(call, calls)) found.push(`stuck: ${ref} is ${call.state}`);
    if (!open.includes(call.state) && (call.state === "succeeded") !== Boolean(bank.find(call.id))) {
      found.push(`misreported: ${ref} is stored as ${call.state}`);
    }
  }
  return found;
}
