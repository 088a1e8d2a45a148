import { createRuntime, defineAgent, defineWorkflow } from "countersign";
import { sqlite } from "countersign/sqlite";
import { scriptedModel } from "countersign/testing";
import { onTestFinished } from "vitest";
import { bankSetup } from "./bank.fixture.ts";

const usage = { inputTokens: 100, outputTokens: 20, cost: 0.001 };
const invoice = { invoice: "INV-1" };

/** The bank's tools, with an agent that reads INV-1, pays it and says so. */
export async function startBank(flaws = undefined, path = ":memory:") {
  const { tools, principal, policy } = bankSetup(flaws)();
  const model = scriptedModel([
    { calls: [{ id: "read-1", name: "get_invoice", arguments: invoice }], usage },
    { calls: [{ id: "pay-1", name: "pay_invoice", arguments: invoice }], usage },
    { text: "I have paid it.", usage },
  ]);
  const agent = defineAgent({ name: "clerk", instructions: "", tools: ["get_invoice", "pay_invoice"], model });
  const workflow = defineWorkflow({ name: "audit", run: ({ step }) => step.call("read", "get_invoice", invoice) });
  const store = sqlite(path);
  const runtime = createRuntime({ tools, principal, policy, agents: [agent], workflows: [workflow], store });
  await runtime.start();
  onTestFinished(() => runtime.close());
  return { runtime, store, payer: runtime.as("payer") };
}

export async function runToTheEnd(payer, prompt = "Pay INV-1.") {
  const { runId } = await payer.run("clerk", { conversation: "c1", prompt });
  const [{ id, digest }] = await payer.approvals();
  await payer.approve(id, { digest });
  return payer.waitForRun(runId);
}
