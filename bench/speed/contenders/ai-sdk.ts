import { generateText, stepCountIs, tool } from "ai";
import { expectAnswer, getOrder, type MakeContender, task } from "./task.ts";

const usage = { inputTokens: { total: 10 }, outputTokens: { total: 5 } };

const model = {
  specificationVersion: "v4",
  provider: "scripted",
  modelId: "scripted",
  supportedUrls: {},
  async doGenerate({ prompt }: { prompt: { role: string }[] }): Promise<object> {
    const call = { type: "tool-call", toolCallId: "t1", toolName: task.name, input: task.arguments };
    const isLast = prompt.at(-1)?.role === "tool";
    const content = [isLast ? { type: "text", text: task.answer } : call];
    return { content, finishReason: { unified: isLast ? "stop" : "tool-calls" }, usage, warnings: [] };
  },
};

export const agentRun: MakeContender = async () => {
  const tools = { [task.name]: tool({ description: task.description, inputSchema: task.input, execute: getOrder }) };
  const { instructions, prompt } = task;
  return {
    async once() {
      expectAnswer((await generateText({ model, tools, instructions, prompt, stopWhen: stepCountIs(5) })).text);
    },
  };
};
