import { z } from "zod";
import { windowMs } from "./bank.ts";
import { ask, send } from "./network.ts";

/**
 * What each kind of target offers when a reply is lost. "upgraded" deduplicates only from version 2.
 * "keyless" is blind and has no business key, so an answered error ends its call.
 */
export const kinds = ["deduplicates", "conditional", "answers", "blind", "keyless", "upgraded"];

export const input = z.object({
  account: z.string(),
  /** A payment has a reference, and a setting has a value. */
  ref: z.string().optional(),
  value: z.string().optional(),
  /** A model that rewords a payment changes this alone. */
  memo: z.string().optional(),
  cents: z.number(),
  keyed: z.boolean(),
  locks: z.boolean(),
  approval: z.string(),
});

const approvalRules = {
  never: "never",
  self: "self",
  manager: { role: "manager" },
  two: { role: "manager", count: 2 },
  chain: { steps: [{ people: ["mia"] }, { role: "finance" }] },
};

/** Tools are made once for all seeds, so each call finds its process and its world through its principal. */
const nodeOf = ({ principal }) => principal.attributes.node;

function defineOne({ defineTool, refuse }, verb, kind, version) {
  const isConditional = kind === "conditional";
  const sendsKey = kind === "deduplicates" || isConditional || (kind === "upgraded" && version === 2);
  const tool = `${verb}_${kind}`;
  return defineTool({
    name: tool,
    description: "Change an account.",
    effect: "write",
    version,
    input,
    timeoutMs: 200,
    remember: true,
    key: verb === "set" || kind === "keyless" ? undefined : ({ input }) => (input.keyed ? input.ref : undefined),
    resource: ({ input }) => (input.locks ? input.account : undefined),
    async load(context) {
      const node = nodeOf(context);
      const { bank, time } = node.world;
      const account = bank.account(context.input.account);
      if (time.chance(0.3)) await node.pause(time.between(1, 20));
      return account;
    },
    authorize: ({ principal }) => principal.roles.includes("payer"),
    check: ({ target }) => (target.isFrozen ? refuse("CONFLICT", "The account is frozen.") : undefined),
    preview: ({ target }) => ({ fee: target.fee }),
    approval: ({ input }) => approvalRules[input.approval],
    execute(context) {
      const { input, target, principal, idempotencyKey: key, attempt } = context;
      const node = nodeOf(context);
      // A conditional target refuses a stale request itself, so its resend needs neither the check nor the preview.
      const skipsState = isConditional && attempt > 1;
      const request = { tool, verb, kind, version, skipsState, sendsKey, isConditional, key, attempt, input, target };
      return send(node, { ...request, who: principal.id, node, ...node.checkingPeriod() });
    },
    idempotent: sendsKey && (isConditional ? { windowMs, conditional: true } : { windowMs }),
    reconcile: kind === "answers" ? (context) => ask(nodeOf(context), context) : undefined,
    undo: verb === "pay" ? ({ input }) => ({ name: `refund_${kind}`, arguments: input }) : undefined,
  });
}

/** `pay` adds up, `refund` takes a payment back, and `set` overwrites. */
export function toolsOf(countersign, kind, version) {
  return ["pay", "refund", "set"].map((verb) => defineOne(countersign, verb, kind, version));
}

export const policy = ({ target }) => (target.isEmbargoed ? "deny" : undefined);
