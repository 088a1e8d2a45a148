/** An operator stops one tool, one person or every change, and lets it go on after more than a second. */
export async function pauseForAWhile(world) {
  const { time, kinds } = world;
  const scope = time.pick([{}, {}, { tool: `pay_${kinds[0]}` }, { principal: "ann" }]);
  const pause = { ...scope, askedAt: time.now };
  const asOperator = (work) => world.request((runtime) => work(runtime.operator("op")));
  world.pauses.push(pause);
  if (await asOperator((operator) => operator.pause(scope))) pause.confirmedAt = time.now;
  await time.sleep(time.between(1200, 2500));
  pause.resumeAskedAt = time.now;
  // A pause whose answer was lost may be in force all the same.
  for (let open = await asOperator((operator) => operator.pauses()); open?.length !== 0; ) {
    for (const { id } of open ?? []) await asOperator((operator) => operator.resume(id));
    open = await asOperator((operator) => operator.pauses());
  }
  pause.resumedAt = time.now;
}

/** Mia, whom a chain's first step names, goes on leave. Fay may stand in, though the second step needs her too. */
export async function arrangeCover(world) {
  const { time } = world;
  const cover = { by: time.pick(["cy", "cy", "fay"]), until: time.now + time.between(200, 1200) };
  world.covers.push({ ...cover, from: time.now });
  await world.request((runtime) => runtime.as("mia").cover(cover));
}

/** What a requester adds to a signature so as not to be asked again. */
export function termsToRemember({ time, faults }) {
  faults.note("grant");
  return { forMs: time.pick([300, 5000]), same: ["account"], times: time.pick([1, 1, 20]) };
}

export async function revokeSoon(world, signature, grantId) {
  const { time, faults } = world;
  await time.sleep(time.between(1, 300));
  const decision = await world.request((runtime) => runtime.as(signature.by).revokeGrant(grantId));
  if (decision?.accepted && faults.note("revoked grant")) signature.revokedAt = time.now;
}
