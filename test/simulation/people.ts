import { approvalTtlMs } from "./node.ts";
import { toolNames } from "./tools.ts";

/** A codec for responses that are already readings. */
const codec = {
  name: "simulated",
  read: async (reading) => reading,
  restoreArguments: (parsed) => parsed,
  results: () => [],
};

/** Asks any live node, and stops waiting after a while: undefined means that no answer came. */
async function request(world, work) {
  const node = world.time.pick(world.nodes.filter(({ isDead }) => !isDead));
  const patience = world.time.sleep(700);
  if (!node) return patience;
  const answer = work(node.runtime).catch((error) => {
    if (!(error instanceof world.countersign.StoreError)) world.surprises.push(error);
  });
  return Promise.race([answer, patience]);
}

/** Approves what a held outcome shows, perhaps twice, perhaps just as it expires, while the facts shift. */
async function approver(world, { approval }) {
  const { time, people, bank, faults } = world;
  const expiresAt = Date.parse(approval.expiresAt);
  await time.sleep(
    time.chance(0.3) ? expiresAt - time.now + time.between(-25, 60) : time.between(1, approvalTtlMs / 3),
  );
  const by = time.pick(["mia", "max"]);
  const meddling = time.pick(["revocation", "fee", "tampering", ...Array(5).fill(undefined)]);
  time.after(time.between(1, 15), () => {
    if (meddling) faults.note(meddling);
    if (meddling === "fee") bank.accounts[approval.preview.arguments.account].fee += 1;
    if (meddling === "tampering") void world.tamper(approval.id.replace("apr_", "call_"));
    if (meddling !== "revocation") return;
    people[by] = [];
    world.revokedAt[by] ??= time.now;
  });
  if (time.chance(0.1)) return request(world, (runtime) => runtime.as(by).reject(approval.id));
  world.approvals.push({ by, expiresAt, ...approval.preview });
  const approve = () => request(world, (runtime) => runtime.as(by).approve(approval.id, { digest: approval.digest }));
  await Promise.all([approve(), time.chance(0.4) && approve()]);
}

/** A user with one wish, whose model and client repeat it in every way that must not make it happen again. */
export async function requester(world, name) {
  const { time } = world;
  const who = time.pick(["ann", "ben"]);
  const [tool, account, keyed] = [time.pick(toolNames), time.pick(["a", "a", "a", "b"]), time.chance(0.3)];
  const locks = time.chance(0.6);
  const proposals = Array.from({ length: time.chance(0.25) ? 2 : 1 }, (_, index) => ({
    id: `t${index}`,
    name: tool,
    arguments: { ref: `${name}.${index}`, account, cents: 100, keyed, locks, needsApproval: time.chance(0.4) },
  }));
  const propose = async (serial) => {
    // After another change in between, a fresh identical proposal is a new wish; so a pair is only handled again.
    const response = proposals.length === 1 && time.chance(0.6) ? `r${serial}` : "r";
    const id = keyed && time.chance(0.5) ? `m${serial}` : "m";
    const reading = { id: response, messages: [], proposals, stop: "complete", text: "" };
    await request(world, async (runtime) => {
      const { outcomes } = await runtime.as(who).turn({ conversation: name, id }).handle(codec, reading);
      for (const [index, outcome] of outcomes.entries()) {
        const isNews = !world.told.some((told) => told.callId === outcome.callId && told.status === "held");
        world.told.push({ ...outcome, ref: proposals[index].arguments.ref });
        if (outcome.status === "held" && isNews) void approver(world, outcome);
      }
    });
  };
  for (let round = 0, rounds = time.between(1, 4); round < rounds; round++) {
    await time.sleep(time.between(1, 250));
    await Promise.all([propose(2 * round), time.chance(0.3) && propose(2 * round + 1)]);
  }
}

/** Settles what needs attention, truthfully: "absent" only once the bank has ruled the attempts out. */
export async function operator(world) {
  await request(world, async (runtime) => {
    for (const { id, attempts, state } of await runtime.operator("op").calls({ needsAttention: true })) {
      if (state !== "unknown") continue;
      const action = world.bank.fence(id, attempts.length) ? world.time.pick(["absent", "resend"]) : "applied";
      await runtime.operator("op").resolve(id, { action, attempts: attempts.length });
    }
  });
}
