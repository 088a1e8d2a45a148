// Each framework's loop with its adapter. `run(turn)` starts it; `run(turn, answer)` resumes it from stored state, as
// another process would, with the framework's own yes or no for each pause. Both resolve to the approvals shown.
import { createOpenAI } from "@ai-sdk/openai";
import { Command, END, MemorySaver, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { ChatOpenAI } from "@langchain/openai";
import * as agents from "@openai/agents";
import * as ai from "ai";
import * as forAiSdk from "countersign/ai-sdk";
import * as forLangchain from "countersign/langchain";
import * as forAgents from "countersign/openai-agents";
import { createAgent, tool as langchainTool } from "langchain";
import OpenAI from "openai";
import { z } from "zod";

const prompt = { role: "user", content: "Go." };
const clock = { name: "clock", description: "The time.", schema: z.object({}), run: () => "noon" };

export const sdkModel = ({ url }) => createOpenAI({ baseURL: url, apiKey: "dummy" }).chat("scripted");
export const chatModel = ({ url }, fields = {}) =>
  new ChatOpenAI({ model: "scripted", apiKey: "dummy", configuration: { baseURL: url }, ...fields });
export const agentsModel = ({ url }) =>
  new agents.OpenAIChatCompletionsModel(new OpenAI({ baseURL: url, apiKey: "dummy" }), "scripted");

/** The user's first message, with a picture as each framework writes one. */
const opening = (parts) => (parts ? { role: "user", content: parts } : prompt);

function aiSdk(provider, streams, picture) {
  let stored = [opening(picture && [{ type: "image", image: picture }])];
  let requests = [];
  const tools = { clock: ai.tool({ inputSchema: clock.schema, execute: clock.run }) };
  return async (turn, answer) => {
    const content = requests.map((request) => ({
      type: "tool-approval-response",
      approvalId: request.approvalId,
      approved: answer(forAiSdk.approvalOf(request)),
    }));
    const messages = answer ? [...stored, { role: "tool", content }] : stored;
    const settings = await forAiSdk.governed(turn, { model: sdkModel(provider), messages, tools });
    const result = await (streams ? ai.streamText : ai.generateText)({ ...settings, stopWhen: ai.isStepCount(9) });
    stored = JSON.parse(JSON.stringify([...messages, ...(await result.responseMessages)]));
    requests = (await result.content).filter((part) => part.type === "tool-approval-request" && !part.isAutomatic);
    return requests.map(forAiSdk.approvalOf);
  };
}

function openaiAgents(provider, stream, picture) {
  let stored = "";
  let shown = [];
  const tools = [agents.tool({ ...clock, parameters: clock.schema, execute: clock.run })];
  return async (turn, answer) => {
    const agent = new agents.Agent({
      name: "a",
      ...(await forAgents.governed(turn, { model: agentsModel(provider), tools })),
    });
    const state = answer && (await agents.RunState.fromString(agent, stored));
    for (const [position, item] of (state?.getInterruptions() ?? []).entries()) {
      const decision = answer(shown[position]);
      if (decision !== undefined) state[decision ? "approve" : "reject"](item);
    }
    const result = await agents.run(agent, state ?? [opening(picture && [{ type: "input_image", image: picture }])], {
      stream,
      toolNotFoundBehavior: "return_error_to_model",
    });
    if (stream) for await (const _ of result);
    stored = result.state.toString();
    shown = await Promise.all(result.interruptions.map((item) => forAgents.approvalOf(turn, item)));
    return shown;
  };
}

function graphDriver(build, streams, picture) {
  const first = opening(picture && [{ type: "image_url", image_url: { url: picture } }]);
  const checkpointer = new MemorySaver();
  const config = { configurable: { thread_id: "c1" } };
  return async (turn, answer) => {
    const graph = build(turn, checkpointer);
    const input = answer ? new Command({ resume: true }) : { messages: [first] };
    if (!streams) return ((await graph.invoke(input, config)).__interrupt__ ?? []).map(forLangchain.approvalOf);
    const updates = await Array.fromAsync(
      await graph.stream(input, { ...config, streamMode: ["messages", "updates"] }),
    );
    return updates.flatMap(([, update]) => update.__interrupt__ ?? []).map(forLangchain.approvalOf);
  };
}

function langchain(provider, streams, picture) {
  const tools = [langchainTool(clock.run, clock)];
  return graphDriver(
    (turn, checkpointer) =>
      createAgent({ model: chatModel(provider), tools, middleware: [forLangchain.governed(turn)], checkpointer }),
    streams,
    picture,
  );
}

function langgraph(provider, streams, picture) {
  const build = (turn, checkpointer) =>
    new StateGraph(MessagesAnnotation)
      .addNode("model", async ({ messages }) => {
        const model = chatModel(provider).bindTools(await turn.tools(forLangchain.langchainMessages));
        return { messages: [await model.invoke(await forLangchain.withFiles(turn, messages))] };
      })
      .addNode("tools", forLangchain.toolNode(turn))
      .addEdge(START, "model")
      .addEdge("model", "tools")
      .addConditionalEdges("tools", ({ messages }) => (messages.at(-1).type === "tool" ? "model" : END))
      .compile({ checkpointer });
  return graphDriver(build, streams, picture);
}

export const drivers = { aiSdk, openaiAgents, langchain, langgraph };
