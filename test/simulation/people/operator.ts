/** Truthfully, "absent" and "resend" are said only once the bank has ruled the attempts out. A guess may be wrong. */
function verdictOn(world, { id, attempts, attention }) {
  const { time, bank, faults } = world;
  if (attention === "late_result") return "dismiss";
  if (attention === "compensation_failed") return time.pick(["compensate", "dismiss"]);
  if (!faults.strikes("operator's mistake"))
    return bank.fence(id, attempts.length) ? time.pick(["absent", "resend"]) : "applied";
  world.misjudged.add(id);
  return time.pick(["absent", "absent", "resend"]);
}

/** Settles what needs attention. The answer takes a while to give, and the call may have been sent again by then. */
export async function operate(world) {
  const { time } = world;
  await time.sleep(time.between(1, 60));
  for (const call of (await world.request((runtime) => runtime.operator("op").calls({ needsAttention: true }))) ?? []) {
    if (world.bank.isAtWork(call.id)) continue;
    const resolution = { action: verdictOn(world, call), attempts: call.attempts.length };
    // Trying an undo again is one more request for it.
    if (resolution.action === "compensate")
      for (const wish of world.wishes)
        if (wish.verb === "refund" && wish.input.ref === call.arguments.ref) wish.requests += 1;
    await time.sleep(time.chance(0.2) ? time.between(100, 600) : 1);
    await world.request((runtime) => runtime.operator("op").resolve(call.id, resolution));
  }
}
