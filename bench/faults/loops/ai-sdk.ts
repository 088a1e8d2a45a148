import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createOpenAI } from "@ai-sdk/openai";
import { generateText, isStepCount, type ModelMessage, type Tool, tool } from "ai";
import type { Turn } from "countersign";
import { approvalOf, governed, wrapTool } from "countersign/ai-sdk";
import { type BankTool, bankTools, type Loop, type Pause, prompt, type Setting } from "../application.ts";

const fileOf = ({ folder }: Setting): string => join(folder, "messages.json");

function sdkTool({ description, schema, run }: BankTool): Tool<Record<string, unknown>> {
  return tool({ description, inputSchema: schema, execute: (input, { abortSignal }) => run(input, abortSignal) });
}

async function generate(setting: Setting, messages: ModelMessage[], turn: Turn | undefined) {
  const model = createOpenAI({ baseURL: setting.providerUrl, apiKey: "dummy" }).chat("scripted");
  const stopWhen = isStepCount(10);
  if (turn) return generateText({ ...(await governed(turn, { model, messages })), stopWhen });
  const tools = bankTools(setting);
  return generateText({
    model,
    messages,
    stopWhen,
    tools: Object.fromEntries(tools.map((one) => [one.name, sdkTool(one)])),
    toolApproval: Object.fromEntries(
      tools.filter((one) => one.needsApproval).map(({ name }) => [name, "user-approval" as const]),
    ),
    experimental_toolApprovalSecret: "a secret that only the server knows",
    toolCallConcurrency: 1,
    timeout: { toolMs: setting.toolTimeoutMs },
  });
}

function requestsIn(messages: ModelMessage[]) {
  return messages
    .flatMap(({ role, content }) => (role === "assistant" && typeof content !== "string" ? content : []))
    .filter((part) => part.type === "tool-approval-request");
}

export const loop: Loop = {
  wrap: (one, rules) => wrapTool(sdkTool(one), rules),
  async start(setting, turn): Promise<Pause[]> {
    const messages: ModelMessage[] = [{ role: "user", content: prompt }];
    messages.push(...(await generate(setting, messages, turn)).responseMessages);
    writeFileSync(fileOf(setting), JSON.stringify(messages));
    return requestsIn(messages).map((request) => approvalOf(request) ?? null);
  },
  async resume(setting, turn) {
    const messages: ModelMessage[] = JSON.parse(readFileSync(fileOf(setting), "utf8"));
    const content = requestsIn(messages).map(({ approvalId }) => ({
      type: "tool-approval-response" as const,
      approvalId,
      approved: true,
    }));
    await generate(setting, [...messages, { role: "tool", content }], turn);
  },
  edit: async (setting, change) => writeFileSync(fileOf(setting), change(readFileSync(fileOf(setting), "utf8"))),
};
