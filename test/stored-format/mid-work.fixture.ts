import {
  type Clock,
  createRuntime,
  defineAgent,
  defineTool,
  defineWorkflow,
  type Outcome,
  type Runtime,
  type Store,
} from "countersign";
import { scriptedModel } from "countersign/testing";
import { z } from "zod";

// The mid-work samples were written with these definitions. Approvals in them are bound to the tools, so leave those.

export const secret = "the published secret of the mid-work stores";
/** PostgreSQL's own clock decides expiry, so nothing in a sample may run out. */
const centuryMs = 100 * 365 * 24 * 3_600_000;

/** The target's own account of one payment or refund. */
export interface Payment {
  key: string;
  invoice: string;
}

export interface Bank {
  payments: Payment[];
  /** While a sample is written, an invoice's name says what becomes of its request, and the bank answers no question. */
  isFailing: boolean;
}

async function send(bank: Bank, payment: Payment, deduplicates: boolean): Promise<{ receipt: string }> {
  const fault = bank.isFailing ? /request-lost|reply-lost|killed/.exec(payment.invoice)?.[0] : undefined;
  const isKnown = deduplicates && bank.payments.some(({ key }) => key === payment.key);
  if (fault !== "request-lost" && !isKnown) bank.payments.push(payment);
  if (fault === "killed") await new Promise(() => {});
  if (fault) throw new Error("The connection was lost.");
  return { receipt: `收据 ${payment.invoice}` };
}

export function midWorkRuntime(store: Store, bank: Bank, clock?: Clock): Runtime {
  const input = z.object({ invoice: z.string(), cents: z.number(), account: z.string().optional() });
  const blind = defineTool({
    name: "blind",
    description: "Pay an invoice.",
    effect: "write",
    input,
    resource: ({ input }) => input.account,
    load: () => ({ fee: 3 }),
    authorize: () => true,
    preview: ({ target }) => target,
    approval: ({ input }) => (input.cents > 500 ? { role: "manager", count: 2 } : input.cents > 200 ? "self" : "never"),
    execute: ({ input, idempotencyKey: key }) => send(bank, { key, invoice: input.invoice }, false),
    undo: ({ input }) => ({ name: "refund", arguments: input }),
  });
  const deduplicating = defineTool({
    ...blind,
    name: "deduplicating",
    idempotent: { windowMs: centuryMs },
    execute: ({ input, idempotencyKey: key }) => send(bank, { key, invoice: input.invoice }, true),
  });
  const answering = defineTool({
    ...blind,
    name: "answering",
    reconcile({ idempotencyKey }) {
      if (bank.isFailing) return { status: "unsure" };
      return { status: bank.payments.some(({ key }) => key === idempotencyKey) ? "applied" : "absent" };
    },
  });
  const refund = defineTool({
    name: "refund",
    description: "Take a payment back.",
    effect: "write",
    input,
    authorize: () => true,
    approval: { role: "manager", count: 2 },
    execute: ({ input, idempotencyKey: key }) => send(bank, { key, invoice: `refund of ${input.invoice}` }, false),
  });
  const clerk = defineAgent({
    name: "clerk",
    instructions: "Pay what you are asked to.",
    tools: ["blind"],
    model: scriptedModel(({ prompt, turnStep }) =>
      turnStep === 0 ? { calls: [{ name: "blind", arguments: JSON.parse(prompt) }] } : "It is paid.",
    ),
  });
  const instalments = defineWorkflow({
    name: "instalments",
    input: z.object({ first: z.string(), second: z.string() }),
    async run({ input, step }) {
      await step.call("first", blind, { invoice: input.first, cents: 100 });
      await step.event("delivered");
      await step.call("second", blind, { invoice: input.second, cents: 100 });
    },
  });
  return createRuntime({
    tools: [blind, deduplicating, answering, refund],
    agents: [clerk],
    workflows: [instalments],
    store,
    principal: (id) => ({ id, tenant: "acme", roles: id.startsWith("manager") ? ["manager"] : [] }),
    secret,
    approvalTtlMs: centuryMs,
    clock,
  });
}

/** Each invoice has a payer and a conversation of its own, unless it is paid from a shared account. */
export function pay(
  runtime: Runtime,
  tool: string,
  input: { invoice: string; cents: number; account?: string },
): Promise<Outcome> {
  const turn = runtime.as(input.account ?? input.invoice).turn({ conversation: input.invoice, id: "t1" });
  return turn.call({ name: tool, arguments: input });
}
