/** Asks an agent or a workflow to pay, perhaps twice under one id, perhaps cancels it, and reads how it stands. */
export async function startRun(requester) {
  const { world, name } = requester;
  const { time, faults } = world;
  const [kind, isAgent] = [time.pick(world.kinds), time.chance(0.5)];
  const wishes = Array.from({ length: isAgent ? 1 : time.between(1, 2) }, () => requester.newPayment(kind));
  const payments = wishes.map(({ input }) => input);
  const request = isAgent
    ? { prompt: JSON.stringify({ payments, times: time.between(1, 2) }) }
    : { input: { payments, fails: time.chance(0.4) } };
  faults.note(isAgent ? "agent run" : "workflow run");
  world.runs.push({ who: name, isAgent, wishes });

  const start = (actor) =>
    actor.run(`${isAgent ? "clerk" : "batch"}_${kind}`, { ...request, conversation: name, id: name });
  for (let rounds = time.between(1, 2); rounds > 0; rounds--) {
    await time.sleep(time.between(1, 200));
    const run = await requester.request(start);
    for (const [index, outcome] of run?.outcomes.entries() ?? []) {
      if (outcome.tool.startsWith("pay")) wishes[isAgent ? 0 : index].hear(outcome);
    }
    if (run?.status === "waiting" && time.chance(0.2)) await requester.request((actor) => actor.cancelRun(run.runId));
  }
}
