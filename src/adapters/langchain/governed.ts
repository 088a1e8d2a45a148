import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import type { AgentMiddleware } from "langchain";
import type { Turn } from "../../core/model/api.ts";
import { nameOf } from "../../core/model/digest.ts";
import { checkPeer } from "../../core/model/peers.ts";
import { holdsFiles } from "../../providers/files.ts";
import type { Wire } from "../../providers/reading.ts";
import { answersTo, holdOf } from "../answers.ts";
import { withResultFiles } from "../files.ts";
import { type Answer, type FrameworkResponse, Relay, type ShownApproval } from "../relay.ts";
import { humanMessage, langchainMessages, partFormat, readMessage, toolMessage } from "./codec.ts";
import { keepingFinishReason } from "./finish-reason.ts";

/** A turn, or for a graph that serves many, a function of the invocation's `context` and `configurable`. */
export type TurnSource = Turn | ((invocation: { context: Wire; configurable: Wire }) => Turn);

const interruptType = "countersign_approval";

/** The approval that one of `result.__interrupt__` shows, if the runtime raised it. */
export function approvalOf(interrupt: { value?: unknown } | undefined): ShownApproval | undefined {
  const value: Wire = Object(interrupt?.value);
  return value.type === interruptType ? value.approval : undefined;
}

function turnOf(source: TurnSource, { context = {}, configurable = {} }: Wire): Turn {
  return typeof source === "function" ? source({ context, configurable }) : source;
}

/** The model's last response, without the calls that something else has answered. Its key outlives a checkpoint. */
function openResponse(messages: BaseMessage[]): { message: AIMessage; response: FrameworkResponse; key: string } {
  const position = messages.findLastIndex((message) => AIMessage.isInstance(message));
  const {
    messages: [message],
    ...response
  } = readMessage(messages[position] as AIMessage);
  const answered = new Set(messages.slice(position).map((later: Wire) => later.tool_call_id));
  const proposals = response.proposals.filter(({ id }) => !answered.has(id));
  const key = nameOf(response.id ?? position, JSON.stringify(proposals));
  return { message: message as AIMessage, response: { ...response, proposals, sawFiles: holdsFiles(messages) }, key };
}

/**
 * Interrupts the graph if the call waits for a hold. The graph's step then runs again when it is resumed, and looks at
 * the ledger afresh. A graph with no checkpointer cannot pause, and its model is told that the call is waiting.
 */
function pauseIfHeld(id: string, answers: Map<string, Answer>, { interrupt }: Wire): void {
  const answer = answers.get(id);
  const approval = holdOf(answer, answers);
  if (!approval || !interrupt) return;
  try {
    // It returns once for each value that the graph has been resumed with, and then throws.
    for (;;) interrupt({ type: interruptType, tool_call_id: id, approval });
  } catch (error) {
    if (Object(error).lc_error_code === "MISSING_CHECKPOINTER") return;
    // A queued call must stay unanswered too, but has nothing to show until its own turn comes.
    if (answer?.outcome.status !== "held") Object(error).interrupts = [];
    throw error;
  }
}

/** The messages for a model's request, with the files that tools' results describe. `governed` does this itself. */
export function withFiles(turn: Turn, messages: readonly BaseMessage[]): Promise<BaseMessage[]> {
  return withResultFiles(messages, new Relay(turn), {
    parts: partFormat,
    resultsIn: ({ tool_call_id, content }) => (tool_call_id === undefined ? undefined : [content]),
    message: humanMessage,
  }) as Promise<BaseMessage[]>;
}

/** Middleware for `createAgent`, which gives the model the turn's tools beside the agent's own. */
export function governed(source: TurnSource): AgentMiddleware {
  checkPeer("governed()", "langchain");
  /** The agent asks about each call of a response at once, and they share one pass through the pipeline. */
  const handling = new Map<string, Promise<Map<string, Answer>>>();

  async function wrapModelCall(request: Wire, handler: (request: never) => unknown): Promise<never> {
    const turn = turnOf(source, request.runtime);
    const relay = new Relay(turn);
    relay.checkHostTools(request.tools.map((tool: Wire) => tool.name));
    const prepared = {
      ...request,
      messages: await withFiles(turn, request.messages),
      tools: [...request.tools, ...(await turn.tools(langchainMessages))],
    };
    const reply = await keepingFinishReason(() => handler(prepared as never));
    if (!AIMessage.isInstance(reply)) return reply as never;
    const { messages, ...response } = readMessage(reply as AIMessage);
    // No call will bring such a response to the pipeline, yet it may end the turn or lead to unseen results.
    const isNoneOurs = !response.proposals.some(({ name }) => relay.isRegistered(name));
    if (isNoneOurs)
      await relay.handle({ ...response, sawFiles: holdsFiles(request.messages) }, { unregistered: "return" });
    return messages[0] as never;
  }

  async function wrapToolCall(request: Wire, handler: (request: never) => unknown): Promise<never> {
    if (request.tool) return handler(request as never) as never;
    const turn = turnOf(source, request.runtime);
    const relay = new Relay(turn);
    const { response, key } = openResponse(request.state.messages);
    const shared = `${relay.scope}/${key}`;
    if (!handling.has(shared)) {
      const work = answersTo(relay, response, { key, signal: request.runtime.signal, unregistered: "return" });
      handling.set(
        shared,
        work.finally(() => handling.delete(shared)),
      );
    }
    const answers = await handling.get(shared);
    const answer = answers?.get(request.toolCall.id);
    if (!answers || !answer) return handler(request as never) as never;
    pauseIfHeld(request.toolCall.id, answers, request.runtime);
    return toolMessage(answer.result) as never;
  }
  return { name: "Countersign", wrapModelCall, wrapToolCall };
}

/** A LangGraph node in place of `ToolNode`. It answers the calls of the last `AIMessage`. */
export function toolNode(
  source: TurnSource,
): (state: { messages: BaseMessage[] }, config: object) => Promise<{ messages: BaseMessage[] }> {
  return async (state, config: Wire) => {
    const relay = new Relay(turnOf(source, config));
    const { message, response, key } = openResponse(state.messages);
    const answers = await answersTo(relay, response, { key, signal: config.signal });
    // A mended message has the id of the original, so it takes its place in the state.
    const messages: BaseMessage[] = state.messages.includes(message) ? [] : [message];
    // Files are left to `withFiles`: a graph goes back to its model only if the last message is a tool's.
    for (const call of response.proposals) {
      pauseIfHeld(call.id, answers, config);
      messages.push(toolMessage((answers.get(call.id) as Answer).result));
    }
    return { messages };
  };
}
