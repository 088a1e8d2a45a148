import { z } from "zod";
import { input } from "./tools.ts";

/** An agent whose scripted model proposes the payment in its prompt `times` times, and a workflow of payments. */
export function defineRuns({ defineAgent, defineWorkflow, refuse, scriptedModel }, kind, pay) {
  const agent = defineAgent({
    name: `clerk_${kind}`,
    instructions: "Pay what you are asked to.",
    tools: [pay.name],
    model: scriptedModel(({ prompt, turnStep }) => {
      const { payments, times } = JSON.parse(prompt);
      return turnStep < times ? { calls: [{ name: pay.name, arguments: payments[0] }] } : "Done.";
    }),
  });
  const workflow = defineWorkflow({
    name: `batch_${kind}`,
    input: z.object({ payments: z.array(input), fails: z.boolean() }),
    async run({ input, step }) {
      for (const payment of input.payments) await step.call(payment.ref, pay, payment);
      if (input.fails) throw refuse("CONFLICT", "The goods never came.");
    },
  });
  return { agent, workflow };
}
