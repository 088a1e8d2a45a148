/** The bank's webhook. It is sent until a node takes it, and now and then twice or never. */
async function report(world, { request, reference, isRefused }) {
  const { time, faults, countersign } = world;
  const completion = isRefused
    ? { refusal: countersign.refuse("CONFLICT", "The job was turned down.") }
    : { output: {} };
  const send = () => world.request((runtime) => runtime.complete(request.tool, reference, completion));
  if (faults.strikes("loss")) return;
  for (let copies = faults.strikes("double") ? 2 : 1; copies > 0; copies--) {
    while (!(await send())?.accepted) await time.sleep(100);
  }
}

/** A request that the bank has accepted. It ends before the reply arrives, soon after, or past the call's time limit. */
export async function work(world, job) {
  const { time, faults, bank } = world;
  faults.note("long work");
  await time.sleep(time.pick([1, time.between(50, 400), time.between(400, 1500)]));
  job.isRefused = faults.strikes("refusal");
  job.hasEnded = true;
  if (!job.isRefused) bank.apply(job.request);
  await report(world, job);
}
