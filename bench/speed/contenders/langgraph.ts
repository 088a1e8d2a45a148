import { AIMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { MessagesAnnotation, StateGraph } from "@langchain/langgraph";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { expectAnswer, getOrder, type MakeContender, task } from "./task.ts";

/** A plain node in the model's place, which spares LangGraph the cost of a chat model's wrapper. */
function model({ messages }: typeof MessagesAnnotation.State): { messages: AIMessage[] } {
  const call = { id: "t1", name: task.name, args: JSON.parse(task.arguments) };
  const reply = messages.at(-1)?.type === "tool" ? { content: task.answer } : { content: "", tool_calls: [call] };
  return { messages: [new AIMessage(reply)] };
}

export const agentRun: MakeContender = async (location) => {
  const { name, description, input: schema } = task;
  const graph = new StateGraph(MessagesAnnotation)
    .addNode("model", model)
    .addNode("tools", new ToolNode([tool(getOrder, { name, description, schema })]))
    .addEdge("__start__", "model")
    .addConditionalEdges("model", toolsCondition)
    .addEdge("tools", "model")
    .compile({ checkpointer: SqliteSaver.fromConnString(location) });
  return {
    async once(thread_id) {
      const { messages } = await graph.invoke({ messages: [task.prompt] }, { configurable: { thread_id } });
      expectAnswer(messages.at(-1)?.content);
    },
  };
};
