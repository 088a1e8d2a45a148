import {
  askAgainHeading,
  type Model,
  ModelError,
  type ModelRequest,
  type Reading,
  reportHeading,
  type Stop,
  type Usage,
} from "../../core/model/codec.ts";
import type { Awaitable } from "../../core/model/json.ts";
import type { Proposal, ToolSpec } from "../../core/model/tool.ts";
import { carriesResultFiles } from "../../providers/files.ts";
import { openaiChat } from "../../providers/openai/index.ts";
import { recordsOf, textOf } from "../../providers/reading.ts";

/** One response. Plain text is a final answer. */
export type ScriptedReply =
  | string
  | {
      text?: string;
      /** `arguments` given as text are sent as they are, so they may be malformed on purpose. */
      calls?: readonly Proposal[];
      /** The answer to a request for structured output. */
      json?: unknown;
      stop?: Stop;
      usage?: Usage;
    };

/** A call that the script made, with what the model was shown of its outcome. */
export interface ScriptedResult {
  id: string;
  name: string;
  /** JSON text, as proposed. */
  arguments: string;
  text: string;
}

/** All of it is read from the request, so a script holds no state: it survives restarts and serves many conversations. */
export interface ScriptContext {
  /** The user's latest message. The runtime's reports of earlier calls are in `messages` alone. */
  prompt: string;
  prompts: string[];
  /** Responses so far in the conversation, and since `prompt`. Both count from 0. */
  step: number;
  turnStep: number;
  /** Results since `prompt`, and in the whole conversation, oldest first. */
  results: ScriptedResult[];
  allResults: ScriptedResult[];
  instructions: string;
  tools: readonly ToolSpec[];
  /** Set when structured output is asked for. */
  output: ModelRequest<unknown>["output"];
  /** The history, in Chat Completions form. */
  messages: readonly unknown[];
  signal: AbortSignal;
}

/** Throw a `ModelError` to act as a provider that fails. */
export type ScriptFunction = (context: ScriptContext) => Awaitable<ScriptedReply>;

/** In a list, item n is the conversation's nth response, over all its turns. */
export type Script = ScriptFunction | readonly (ScriptedReply | ScriptFunction)[];

interface ChatMessage {
  role: string;
  content?: unknown;
  tool_call_id?: string;
  tool_calls?: { id: string; function: { name: string; arguments: string } }[];
}

/** A stand-in for a model, which follows a script and contacts nobody. Its name always says that it is scripted. */
export function scriptedModel(script: Script, options: { name?: string } = {}): Model {
  const name = options.name ? `scripted:${options.name}` : "scripted";
  return {
    provider: "scripted",
    name,
    codec: openaiChat as Model["codec"],
    async respond(request: ModelRequest<unknown>): Promise<Reading<unknown>> {
      request.signal.throwIfAborted();
      const context = contextOf(request);
      const next = typeof script === "function" ? script : script[context.step];
      if (next === undefined) {
        const message = `The script has ${script.length} steps, and step ${context.step + 1} was asked for.`;
        throw new ModelError("bad_request", message);
      }
      const given = typeof next === "function" ? await next(context) : next;
      request.signal.throwIfAborted();
      const reply = typeof given === "string" ? { text: given } : given;
      const text = reply.json === undefined ? (reply.text ?? "") : JSON.stringify(reply.json);
      for (const delta of text.match(/.{1,8}/gsu) ?? []) request.onText?.(delta);

      const reading = await openaiChat.read(completionOf(name, context.step, text, reply.calls ?? []) as never);
      return { ...reading, stop: reply.stop ?? "complete", ...(reply.usage && { usage: reply.usage }) };
    },
  };
}

function completionOf(model: string, step: number, text: string, proposals: readonly Proposal[]): object {
  const calls = proposals.map(({ id, name, arguments: given = {} }, position) => ({
    id: id ?? `scripted_${step}_${position}`,
    type: "function",
    function: { name, arguments: typeof given === "string" ? given : JSON.stringify(given) },
  }));
  const calling = calls.length > 0;
  const message = calling ? { content: text || null, tool_calls: calls } : { content: text };
  return {
    id: `scripted-${step}`,
    object: "chat.completion",
    model,
    choices: [{ index: 0, message: { role: "assistant", ...message }, finish_reason: calling ? "tool_calls" : "stop" }],
  };
}

function contextOf({ messages, instructions, tools, output, signal }: ModelRequest<unknown>): ScriptContext {
  const seen = { prompt: "", prompts: [] as string[], step: 0, turnStep: 0 };
  const allResults: ScriptedResult[] = [];
  let results: ScriptedResult[] = [];
  let calls: ChatMessage["tool_calls"];
  for (const message of messages as readonly ChatMessage[]) {
    if (carriesResultFiles(message.content)) continue;
    // With attachments, the user's words are the last part.
    const text = textOf(message.content) || textOf(recordsOf(message.content).at(-1)?.text);
    if (message.role === "user") {
      // This report stands in the place of a response that was not kept.
      if (text.startsWith(askAgainHeading)) [seen.step, seen.turnStep] = [seen.step + 1, seen.turnStep + 1];
      if (text.startsWith(reportHeading)) continue;
      seen.prompt = text;
      seen.prompts.push(text);
      seen.turnStep = 0;
      results = [];
    } else if (message.role === "assistant") {
      seen.step += 1;
      seen.turnStep += 1;
      calls = message.tool_calls;
    } else {
      const call = calls?.find(({ id }) => id === message.tool_call_id);
      if (!call) continue;
      const result = { id: call.id, ...call.function, text };
      results.push(result);
      allResults.push(result);
    }
  }
  return { ...seen, results, allResults, instructions, tools, output, messages, signal };
}
