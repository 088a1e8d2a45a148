import { revokeSoon, termsToRemember } from "./controls.ts";

/** The first step is Mia's or her stand-in's, and the second needs someone else in finance. Not all of these meet that. */
const waysThroughChain = ["mia fay", "mia fay", "fay mia fay", "fay mia", "mia mia", "cy fay", "cy mia", "fay fay"];

/**
 * People sign what they meant, and turn down what they are warned may have happened already.
 * Undefined means that the requester has not heard of the call, and leaves it alone.
 */
async function isWanted(world, callId, { notes }) {
  const wish = world.wishes.find(({ answers }) => answers.some((answer) => answer.callId === callId));
  const isWarned = notes.some(({ kind }) => kind === "repeat" || kind === "unknown_call");
  if (!wish) return isWarned || world.wishes.some(({ isReworded }) => isReworded) ? undefined : true;
  if (wish.isReworded && callId !== wish.firstWording) {
    if (isWarned) return false;
    // They take an unknown call for a failed one, unless the preview tells them otherwise.
    for (let looks = 0; looks < 4; looks++) {
      const first = await world.request((runtime) => runtime.as(wish.who).inspect(wish.firstWording));
      if (first?.state === "unknown" && !first.answer) return true;
      await world.time.sleep(150);
    }
    return false;
  }
  if (!isWarned) return true;
  wish.confirmed ??= wish.effectsSinceMade().length === 0 ? callId : "nothing";
  return wish.confirmed === callId;
}

async function sign(world, by, hold, remember) {
  const { time } = world;
  const { id, digest } = hold;
  const signature = { by, hold, remember, at: time.now, endedAt: Infinity };
  world.signatures.push(signature);
  const approve = () => world.request((runtime) => runtime.as(by).approve(id, { digest, remember }));
  const decisions = await Promise.all([approve(), time.chance(0.2) && approve()]);
  signature.endedAt = time.now;
  const grant = decisions.find((decision) => decision?.grant)?.grant;
  if (grant && time.chance(0.4)) world.track(revokeSoon(world, signature, grant.id));
}

function signersFor({ time }, requester, { role, people, count }) {
  if (people) return time.pick(waysThroughChain).split(" ");
  if (role === "manager")
    return count === 2
      ? time.pick([
          ["mia", "max"],
          ["mia", "max"],
          ["max", "max"],
        ])
      : [time.pick(["mia", "max"])];
  return { director: ["dan"], finance: [] }[role] ?? [requester];
}

async function decide(world, hold) {
  const { time, faults, database, requesters, approvalTtlMs } = world;
  const { callId, id, preview } = hold;
  const isLastMinute = time.chance(0.15);
  await time.sleep(isLastMinute ? approvalTtlMs + time.between(-60, 400) : time.between(20, 300));
  const { approval } = (await world.request((runtime) => runtime.operator("op").inspect(callId))) ?? {};
  const wanted = approval && (await isWanted(world, callId, preview));
  if (wanted === undefined) return;
  if (!wanted || time.chance(0.05)) {
    const decision = await world.request((runtime) => runtime.operator("op").reject(id));
    if (decision?.accepted) world.noteStatement({ callId, status: "failed" });
    return;
  }
  if (faults.strikes("tampering")) time.after(time.between(1, 15), () => database.tamper(callId));
  const { name, remembers } = requesters.find(({ name }) => name === approval.requester);
  for (const by of approval.requirements.flatMap((requirement) => signersFor(world, name, requirement))) {
    await sign(world, by, hold, by === name && remembers && approval.remember ? termsToRemember(world) : undefined);
    await time.sleep(time.chance(0.2) ? 300 : 1);
  }
  // What was signed before a backup was restored is back in the inbox.
  if (world.isRestored && !hold.isSignedAgain) {
    hold.isSignedAgain = true;
    await time.sleep(time.between(1200, 2200));
    await decide(world, hold);
  }
}

/** People hear of a hold from an outcome or from an event. Only the event tells which version of the tool made it. */
export function considerHold(world, callId, { id, digest, preview, expiresAt }, version) {
  const known = world.holds.get(digest);
  const hold = known ?? { callId, id, digest, preview, expiresAt: Date.parse(expiresAt) };
  hold.version ??= version;
  world.holds.set(digest, hold);
  if (!known) world.track(decide(world, hold));
}
