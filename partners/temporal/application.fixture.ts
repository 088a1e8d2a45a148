import { z } from "zod";
import { defineAgent, defineTool, defineWorkflow } from "../../src/index.ts";
import { scriptedModel } from "../../src/quality/testing/index.ts";

/** The same three transfers, made by an agent and by a workflow, against the back end at this URL. */
export function application(backEnd) {
  const post = async (path, body) => {
    const reply = await fetch(backEnd + path, { method: "POST", body: JSON.stringify({ ...body, pid: process.pid }) });
    return reply.json();
  };
  const transfer = defineTool({
    name: "transfer",
    description: "Move money.",
    effect: "write",
    input: z.object({ n: z.number() }),
    authorize: () => true,
    approval: "never",
    execute: ({ input, idempotencyKey }) => post("/transfer", { n: input.n, idempotencyKey }),
    reconcile: ({ idempotencyKey }) => post("/find", { idempotencyKey }),
  });
  const model = scriptedModel(async ({ step }) => {
    await post("/ask", { n: step });
    return step < 3 ? { calls: [{ name: "transfer", arguments: { n: step } }] } : "Done.";
  });
  const run = async ({ step }) => {
    for (const n of [0, 1, 2]) await step.call(`transfer ${n}`, transfer, { n });
  };
  return {
    tools: [transfer],
    agents: [defineAgent({ name: "agent", instructions: "Pay.", tools: ["transfer"], model })],
    workflows: [defineWorkflow({ name: "workflow", run })],
    principal: (id) => ({ id }),
    leaseMs: 3000,
  };
}
