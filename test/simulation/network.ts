/** Carries a request to the bank and its reply back, over a network that loses, delays and doubles both. */
export async function send(node, request) {
  const { world } = node;
  const { time, bank, faults } = world;
  const { refuse, answeredError, accepted } = world.countersign;
  const delay = () => (faults.strikes("delay") ? time.between(200, 900) : time.between(1, 30));
  const carry = () => world.track(time.sleep(delay()));
  bank.attempts.push(request);
  if (faults.strikes("refusal")) return refuse(time.pick(["UNAVAILABLE", "CONFLICT"]), "Not now.");
  // A copy could land after "stale" was answered, and the refusal would then be untrue.
  if (request.sendsKey && !request.isConditional && faults.strikes("double"))
    void carry().then(() => bank.receive(request));
  request.isOnItsWay = true;
  await carry();
  request.isOnItsWay = false;
  const isLost = faults.strikes("loss");
  const isError = !world.hasLongWork && faults.strikes("answered error");
  const reply = isLost || (isError && time.chance(0.5)) ? undefined : bank.receive(request);
  if (isLost || faults.strikes("loss")) {
    await node.pause(time.chance(0.5) ? 5 : 1e12);
    throw new Error("connection reset");
  }
  await node.busyFor(delay());
  if (isError) return answeredError("Something went wrong at the bank.");
  if (reply === "stale") return refuse("CONFLICT", "The account has changed.");
  if (reply === "fenced") throw new Error("fenced");
  if (world.hasLongWork) return accepted({ reference: reply.reference, timeoutMs: 1000 });
  request.isConfirmed = true;
  return { receipt: request.key };
}

/** Asks the bank what became of a key. It says "absent" once it has ruled the attempts out, or too soon. */
export async function ask(node, { idempotencyKey: key, attempt }) {
  const { time, bank, faults, isRestored } = node.world;
  // A call in a restored store is only as safe as the answer to this question.
  if (!isRestored && faults.strikes("loss")) throw new Error("connection reset");
  const last = bank.attempts.findLast((request) => request.key === key && request.attempt === attempt);
  let answer = { status: "unsure" };
  if (bank.find(key)) answer = { status: "applied", output: { receipt: key } };
  // "Not found" is taken for "absent", as tools often have it. Only the process that sent the request can know better.
  else if (last?.isOnItsWay && last.node === node && time.chance(0.5)) answer = { status: "absent" };
  else if (time.chance(0.6) && bank.fence(key, attempt)) answer = { status: "absent" };
  await node.pause(faults.strikes("delay") ? time.between(100, 190) : 2);
  return answer;
}
