import { statSync } from "node:fs";
import { createRuntime, defineAgent, defineTool } from "countersign";
import { sqlite } from "countersign/sqlite";
import { scriptedModel } from "countersign/testing";
import { getOrder, task } from "./contenders/task.ts";

/** The size of a store's file after one run of this many steps, each a read. */
export async function bytesAfter(steps: number, path: string): Promise<number> {
  const { name, description, input, instructions, prompt } = task;
  const model = scriptedModel(({ step }) =>
    step < steps ? { calls: [{ name, arguments: { id: `A-${step}` } }] } : "Done.",
  );
  const runtime = createRuntime({
    tools: [defineTool({ name, description, input, effect: "read", execute: ({ input }) => getOrder(input) })],
    agents: [defineAgent({ name: "assistant", instructions, model, limits: { steps: 1000, calls: 1000 } })],
    store: sqlite(path),
    principal: (id) => ({ id }),
  });
  await runtime.start();
  const run = steps > 0 ? await runtime.as("user").run("assistant", { conversation: "long", prompt }) : undefined;
  await runtime.close();
  if (run && run.outcomes.length !== steps)
    throw new Error(`The run ended after ${run.outcomes.length} calls: ${run.reason}.`);
  return statSync(path).size;
}
