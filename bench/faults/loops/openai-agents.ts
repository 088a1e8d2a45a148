import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Agent, OpenAIChatCompletionsModel, Runner, RunState, tool } from "@openai/agents";
import type { Turn } from "countersign";
import { approvalOf, governed, wrapTool } from "countersign/openai-agents";
import OpenAI from "openai";
import { type BankTool, bankTools, type Loop, type Pause, prompt, type Setting } from "../application.ts";

const fileOf = ({ folder }: Setting): string => join(folder, "state.json");

function agentsTool({ name, description, schema, needsApproval, run }: BankTool, timeoutMs?: number) {
  return tool({
    name,
    description,
    parameters: schema,
    needsApproval,
    timeoutMs,
    execute: (input, _context, details) => run(input, details?.signal),
  });
}

async function agentFor(setting: Setting, turn: Turn | undefined): Promise<Agent> {
  const model = new OpenAIChatCompletionsModel(
    new OpenAI({ baseURL: setting.providerUrl, apiKey: "dummy" }),
    "scripted",
  );
  if (turn) return new Agent({ name: "assistant", ...(await governed(turn, { model })) });
  return new Agent({
    name: "assistant",
    model,
    tools: bankTools(setting).map((one) => agentsTool(one, setting.toolTimeoutMs)),
  });
}

function runnerFor(turn: Turn | undefined): Runner {
  const toolExecution = turn ? undefined : { maxFunctionToolConcurrency: 1 };
  return new Runner({ tracingDisabled: true, toolNotFoundBehavior: "return_error_to_model", toolExecution });
}

export const loop: Loop = {
  wrap: (one, rules) => wrapTool(agentsTool(one), rules),
  async start(setting, turn): Promise<Pause[]> {
    const { state, interruptions } = await runnerFor(turn).run(await agentFor(setting, turn), prompt);
    writeFileSync(fileOf(setting), state.toString());
    return Promise.all(interruptions.map(async (item) => (turn && (await approvalOf(turn, item))) ?? null));
  },
  async resume(setting, turn) {
    const agent = await agentFor(setting, turn);
    const state = await RunState.fromString(agent, readFileSync(fileOf(setting), "utf8"));
    for (const item of state.getInterruptions()) state.approve(item);
    await runnerFor(turn).run(agent, state);
  },
  edit: async (setting, change) => writeFileSync(fileOf(setting), change(readFileSync(fileOf(setting), "utf8"))),
};
