import { Agent, Runner, tool, Usage } from "@openai/agents";
import { expectAnswer, getOrder, type MakeContender, task } from "./task.ts";

const model = {
  async getResponse({ input }: { input: string | { type?: string }[] }): Promise<object> {
    const isLast = Array.isArray(input) && input.at(-1)?.type === "function_call_result";
    const item = isLast
      ? { type: "message", role: "assistant", content: [{ type: "output_text", text: task.answer }] }
      : { type: "function_call", callId: "t1", name: task.name, arguments: task.arguments };
    return { usage: new Usage({ inputTokens: 10, outputTokens: 5 }), output: [{ ...item, status: "completed" }] };
  },
};

export const agentRun: MakeContender = async () => {
  const { name, description, input: parameters, instructions } = task;
  const tools = [tool({ name, description, parameters, execute: getOrder })];
  const agent = new Agent({ name: "assistant", instructions, model, tools });
  const runner = new Runner({ tracingDisabled: true });
  return { once: async () => expectAnswer((await runner.run(agent, task.prompt)).finalOutput) };
};
