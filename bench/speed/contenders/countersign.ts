import { createRuntime, defineAgent, defineTool, type Runtime } from "countersign";
import { openaiChat } from "countersign/openai";
import { postgres } from "countersign/postgres";
import { sqlite } from "countersign/sqlite";
import { z } from "zod";
import { expectAnswer, getOrder, type MakeContender, tally, task } from "./task.ts";

const usage = { prompt_tokens: 10, completion_tokens: 5, total_tokens: 15 };

/** Stands in for the OpenAI client, so that the codec's work is measured too. */
async function create({ messages }: { messages: { role: string }[] }): Promise<object> {
  const call = { id: "t1", type: "function", function: { name: task.name, arguments: task.arguments } };
  const choice =
    messages.at(-1)?.role === "tool"
      ? { message: { role: "assistant", content: task.answer }, finish_reason: "stop" }
      : { message: { role: "assistant", content: null, tool_calls: [call] }, finish_reason: "tool_calls" };
  return { id: `r${messages.length}`, object: "chat.completion", model: "scripted", choices: [choice], usage };
}

const read = defineTool({
  name: task.name,
  description: task.description,
  effect: "read",
  input: task.input,
  authorize: ({ principal }) => principal.tenant === "acme",
  execute: ({ input }) => getOrder(input),
});

const change = defineTool({
  name: "pay",
  description: "Pay an invoice.",
  effect: "write",
  input: z.object({ invoice: z.string(), cents: z.number().int().positive() }),
  authorize: ({ principal }) => principal.tenant === "acme",
  approval: "never",
  execute: () => ({ receipt: ++tally.executed }),
});

export async function startRuntime(location: string): Promise<Runtime> {
  const model = openaiChat.model({ chat: { completions: { create } } } as never, { model: "scripted" });
  const runtime = createRuntime({
    tools: [read, change],
    agents: [defineAgent({ name: "assistant", instructions: task.instructions, tools: [task.name], model })],
    store: location.startsWith("postgres") ? postgres(location) : sqlite(location),
    principal: (id) => ({ id, tenant: "acme" }),
    secret: "benchmark",
  });
  await runtime.start();
  return runtime;
}

let turns = 0;
/** A hundred users take turns, and each operation opens a conversation. */
const nextUser = (): string => `user${turns++ % 100}`;

export const agentRun: MakeContender = async (location) => {
  const runtime = await startRuntime(location);
  return {
    async once(conversation) {
      expectAnswer((await runtime.as(nextUser()).run("assistant", { conversation, prompt: task.prompt })).text);
    },
    close: () => runtime.close(),
  };
};

export const governedChange: MakeContender = async (location) => {
  const runtime = await startRuntime(location);
  return {
    async once(serial) {
      const turn = runtime.as(nextUser()).turn({ conversation: serial });
      const outcome = await turn.call({ name: "pay", arguments: { invoice: serial, cents: 500 } });
      if (outcome.status !== "succeeded") throw new Error(`A change ended as ${JSON.stringify(outcome)}.`);
    },
    close: () => runtime.close(),
  };
};
