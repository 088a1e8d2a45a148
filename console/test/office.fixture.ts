import { createRuntime, defineAgent, defineTool, defineWorkflow, refuse } from "countersign";
import { createDirectory, createHandler, listen } from "countersign/server";
import { sqlite } from "countersign/sqlite";
import { scriptedModel } from "countersign/testing";
import { z } from "zod";

const people = {
  clerk: { name: "Test Clerk", roles: ["clerk"] },
  stranger: { name: "Test Stranger", roles: [] },
  first: { name: "First Signer", roles: ["finance"] },
  second: { name: "Second Signer", roles: ["finance"] },
  operator: { name: "Test Operator", roles: ["operator"] },
};

/** A server with what the example lacks: two signers, a target that can't be asked, an event and a failing undo. */
export async function openOffice(
  folder: string,
  { model = scriptedModel(() => "Hello."), issuers = [], handler = {}, more = [], budgets = [], agent = {} } = {},
) {
  /** The downstream system: what really happened. */
  const bank = { balance: 5000, refunds: [], wires: [], lateReplies: [], releaseFails: true };
  const anyone = { authorize: () => true, roles: ["clerk"] };
  const tools = [
    defineTool({
      name: "find_customer",
      description: "Finds one.",
      effect: "read",
      variants: { short: "Find a customer.", long: "Find a customer by any part of their name." },
      input: z.object({ name: z.string() }),
      execute: ({ input }) => ({ note: input.name }),
    }),
    defineTool({
      ...anyone,
      name: "refund_order",
      description: "Refund an order to the card that paid for it.",
      effect: "write",
      input: z.object({
        order: z.string(),
        amount: z.number().positive(),
        note: z.string().optional(),
        password: z.string().optional(),
      }),
      fields: { amount: { currency: "EUR" } },
      load: () => ({ balance: bank.balance }),
      preview: ({ target }) => target,
      approval: ({ input }) => ({ role: "finance", count: input.amount > 1000 ? 2 : 1 }),
      execute: ({ input }) => ({ refunds: bank.refunds.push(input) }),
    }),
    defineTool({
      ...anyone,
      name: "send_wire",
      description: "Send a wire through a bank that never answers.",
      effect: "write",
      approval: "never",
      input: z.object({ account: z.string(), amount: z.number() }),
      resource: ({ input }) => `account:${input.account}`,
      execute: ({ input }) => {
        bank.wires.push(input);
        throw new Error("socket hang up");
      },
    }),
    defineTool({
      ...anyone,
      name: "pay_supplier",
      description: "Pay a supplier through a bank that answers after the time limit.",
      effect: "write",
      approval: "never",
      timeoutMs: 20,
      input: z.object({}),
      execute: () => new Promise((reply) => bank.lateReplies.push(reply)),
    }),
    defineTool({
      ...anyone,
      name: "reserve_stock",
      description: "Reserve stock.",
      effect: "draft",
      input: z.object({}),
      execute: () => ({ reserved: true }),
      undo: () => ({ name: "release_stock", arguments: {} }),
    }),
    defineTool({
      ...anyone,
      name: "release_stock",
      description: "Release reserved stock.",
      effect: "draft",
      input: z.object({}),
      execute: () => (bank.releaseFails ? refuse("CONFLICT", "The warehouse is counting.") : { released: true }),
    }),
  ];
  const shipment = defineWorkflow({
    name: "ship_order",
    async run({ step }) {
      await step.call("reserve", "reserve_stock", {});
      return { signedFor: await step.event("delivered") };
    },
  });
  const store = sqlite(":memory:");
  const directory = createDirectory({ store, auth: { principals: people, issuers } });
  const runtime = createRuntime({
    tools: [
      ...tools,
      ...more.map((tool) => defineTool({ ...anyone, description: "For one test.", effect: "write", ...tool })),
    ],
    budgets,
    store,
    agents: [defineAgent({ name: "helper", instructions: "Help.", model, ...agent })],
    workflows: [shipment],
    principal: directory.principal,
  });
  await runtime.start();
  const listener = await listen(createHandler({ runtime, directory, console: { folder }, ...handler }), {
    port: 0,
    drainMs: 500,
  });
  let turns = 0;
  return {
    bank,
    store,
    runtime,
    listener,
    propose: (name: string, given: object, prompt?: string) =>
      runtime
        .as("clerk")
        .turn({ conversation: `c${++turns}`, prompt })
        .call({ name, arguments: given }),
    async close() {
      await listener.close();
      await runtime.close();
    },
  };
}
