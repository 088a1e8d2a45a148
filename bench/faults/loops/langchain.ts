import { join } from "node:path";
import { Command } from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { ChatOpenAI } from "@langchain/openai";
import type { Turn } from "countersign";
import { approvalOf, governed, wrapTool } from "countersign/langchain";
import {
  type AgentMiddleware,
  ClearToolUsesEdit,
  contextEditingMiddleware,
  createAgent,
  humanInTheLoopMiddleware,
  tool,
  toolErrorMiddleware,
} from "langchain";
import { type BankTool, bankTools, type Loop, type Pause, prompt, type Setting } from "../application.ts";

const saverFor = ({ folder }: Setting): SqliteSaver => SqliteSaver.fromConnString(join(folder, "checkpoints.db"));

function langchainTool({ name, description, schema, run }: BankTool, timeout?: number) {
  return tool((input, { signal }) => run(input, signal), { name, description, schema, defaultConfig: { timeout } });
}

function agentFor(setting: Setting, turn: Turn | undefined) {
  const tools = turn ? [] : bankTools(setting);
  const interruptOn = Object.fromEntries(tools.map(({ name, needsApproval }) => [name, needsApproval]));
  const middleware = (
    turn
      ? [governed(turn)]
      : [
          humanInTheLoopMiddleware({ interruptOn }),
          toolErrorMiddleware({ onError: () => "The tool failed." }),
          contextEditingMiddleware({
            edits: [new ClearToolUsesEdit({ trigger: { tokens: 100_000 }, keep: { messages: 0 } })],
          }),
        ]
  ) as AgentMiddleware[];
  return createAgent({
    model: new ChatOpenAI({ model: "scripted", apiKey: "dummy", configuration: { baseURL: setting.providerUrl } }),
    tools: tools.map((one) => langchainTool(one, setting.toolTimeoutMs)),
    middleware,
    checkpointer: saverFor(setting),
  });
}

function configFor(turn: Turn | undefined) {
  return { configurable: { thread_id: "c1" }, durability: "sync" as const, maxConcurrency: turn ? undefined : 1 };
}

export const loop: Loop = {
  wrap: (one, rules) => wrapTool(langchainTool(one), rules),
  async start(setting, turn): Promise<Pause[]> {
    const agent = agentFor(setting, turn);
    const wasCutOff = (await agent.graph.getState(configFor(turn))).next.length > 0;
    const input = wasCutOff ? null : { messages: [{ role: "user", content: prompt }] };
    const result = await agent.invoke(input, configFor(turn));
    return (result.__interrupt__ ?? []).map((interrupt) => approvalOf(interrupt) ?? null);
  },
  async resume(setting, turn) {
    await agentFor(setting, turn).invoke(
      new Command({ resume: { decisions: [{ type: "approve" }] } }),
      configFor(turn),
    );
  },
  async edit(setting, change) {
    const { db } = saverFor(setting);
    db.function("changed", (stored: Buffer | string) => Buffer.from(change(stored.toString())));
    db.exec("UPDATE checkpoints SET checkpoint = changed(checkpoint); UPDATE writes SET value = changed(value)");
  },
};
