import { z } from "zod";
import { windowMs } from "./bank.ts";

export const toolNames = ["deduplicates", "can_be_asked", "does_neither"];

const input = z.object({
  ref: z.string(),
  account: z.string(),
  cents: z.number(),
  keyed: z.boolean(),
  locks: z.boolean(),
  needsApproval: z.boolean(),
});

/** Carries a request to the bank and its reply back, over a network that loses, delays and doubles both. */
async function send(refuse, deduplicates, { input, target, principal, idempotencyKey: key, attempt }) {
  const { node } = principal.attributes;
  const { time, bank, faults } = node.world;
  const request = { key, attempt, input, target, deduplicates };
  const delay = () => (faults.strikes("delay") ? time.between(200, 900) : time.between(1, 30));
  if (faults.strikes("refusal")) return refuse(time.pick(["UNAVAILABLE", "CONFLICT"]), "Not now.");
  if (deduplicates && faults.strikes("double")) time.after(delay(), () => bank.receive(request));
  await time.sleep(delay());
  const isLost = faults.strikes("loss");
  const receipt = isLost ? undefined : bank.receive(request);
  if (isLost || faults.strikes("loss")) {
    await node.pause(time.chance(0.5) ? 5 : 1e9);
    throw new Error("connection reset");
  }
  await node.pause(delay());
  if (!receipt) throw new Error("fenced");
  return receipt;
}

async function ask({ principal, idempotencyKey: key, attempt }) {
  const { node } = principal.attributes;
  const { time, bank, faults } = node.world;
  if (faults.strikes("loss")) throw new Error("connection reset");
  let answer = { status: "unsure" };
  if (bank.find(key)) answer = { status: "applied", output: { ref: bank.find(key).input.ref } };
  else if (time.chance(0.6) && bank.fence(key, attempt)) answer = { status: "absent" };
  await node.pause(faults.strikes("delay") ? time.between(100, 190) : 2);
  return answer;
}

/** Made once for all seeds: each call finds its world through its principal. */
export function defineTools({ defineTool, refuse }) {
  return toolNames.map((name) =>
    defineTool({
      name,
      description: "Move money.",
      effect: "write",
      input,
      timeoutMs: 200,
      key: ({ input }) => (input.keyed ? input.ref : undefined),
      resource: ({ input }) => (input.locks ? input.account : undefined),
      async load({ input, principal }) {
        const { node } = principal.attributes;
        const { bank, time } = node.world;
        const target = { ...bank.accounts[input.account], loadedAt: time.now };
        if (time.chance(0.3)) await node.pause(time.between(1, 20));
        return target;
      },
      authorize: () => true,
      preview: ({ target }) => ({ fee: target.fee }),
      approval: ({ input }) => (input.needsApproval ? { role: "manager" } : "never"),
      execute: (context) => send(refuse, name === "deduplicates", context),
      idempotent: name === "deduplicates" && { windowMs },
      reconcile: name === "can_be_asked" ? ask : undefined,
    }),
  );
}
