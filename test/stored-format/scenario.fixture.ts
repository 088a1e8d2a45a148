import { type Clock, createRuntime, defineAgent, defineTool, defineWorkflow, type Runtime } from "countersign";
import { sqlite } from "countersign/sqlite";
import { scriptedModel } from "countersign/testing";
import { systemClock } from "../../src/core/model/clock.ts";

// The stored files were written with these definitions. Approvals in them are bound to the tool, so leave it as it is.

export const secret = "the published secret of the stores in this folder";
export const writtenAt = Date.UTC(2026, 0, 15, 9);

export function clockFrom(start: number): Clock {
  const offsetMs = start - Date.now();
  return { ...systemClock, now: () => Date.now() + offsetMs };
}

/** `paid` is the target's own account of what happened. */
export async function startScenario(path: string, clock: Clock, paid: string[]): Promise<Runtime> {
  const pay = defineTool({
    name: "pay",
    description: "Pay an invoice.",
    effect: "write",
    input: { type: "object", properties: { invoice: { type: "string" }, cents: { type: "integer" } } },
    key: ({ input }) => input.invoice,
    resource: ({ input }) => `invoice:${input.invoice}`,
    authorize: () => true,
    approval: ({ input }) => (input.cents > 500 ? { role: "manager", count: 2 } : "never"),
    execute({ input }) {
      paid.push(input.invoice);
      if (input.invoice === "unanswered") throw new Error("The connection was lost.");
      return { receipt: `收据 ${input.invoice}` };
    },
  });
  const clerk = defineAgent({
    name: "clerk",
    instructions: "Pay what you are asked to.",
    tools: ["pay"],
    model: scriptedModel([{ calls: [{ name: "pay", arguments: { invoice: "by-agent", cents: 900 } }] }, "It is paid."]),
  });
  const instalments = defineWorkflow({
    name: "instalments",
    async run({ step }) {
      await step.call("first", pay, { invoice: "first-half", cents: 100 });
      await step.event("delivered");
      await step.call("second", pay, { invoice: "second-half", cents: 100 });
    },
  });
  const runtime = createRuntime({
    tools: [pay],
    agents: [clerk],
    workflows: [instalments],
    store: sqlite(path),
    principal: (id) => ({ id, tenant: "acme", roles: id.startsWith("manager") ? ["manager"] : [] }),
    secret,
    clock,
  });
  await runtime.start();
  return runtime;
}

export function propose(runtime: Runtime, principal: string, invoice: string, cents: number) {
  const turn = runtime.as(principal).turn({ conversation: invoice, prompt: `Pay ${invoice}.` });
  return turn.call({ name: "pay", arguments: { invoice, cents } });
}
