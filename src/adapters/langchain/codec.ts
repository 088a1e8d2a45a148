import { AIMessage, type AIMessageChunk, type BaseMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import type { Codec, ModelResult, Reading, Stop } from "../../core/model/codec.ts";
import { quoteLongNumbers } from "../../core/model/numbers.ts";
import { type PartFormat, userParts } from "../../providers/files.ts";
import { type ChatTool, openaiChat, stopOf } from "../../providers/openai/chat.ts";
import {
  argumentsObject,
  cacheWrites,
  countOf,
  distinctIds,
  type Events,
  historyName,
  isProviderTool,
  isStream,
  recordsOf,
  textOf,
  type Wire,
  wrongFormat,
} from "../../providers/reading.ts";
import { hidingThinking, withoutThinking } from "../../providers/thinking.ts";
import { filesMessages } from "../files.ts";

/** Where a message keeps, by call id, the arguments that are no JSON object. Its `tool_calls` show `{}` for them. */
const brokenArguments = "countersign_broken_arguments";
const callBlocks = ["tool_call", "tool_call_chunk", "invalid_tool_call"];

/**
 * Whether a message with no finish reason was cut. Some models never give one, so that alone shows nothing. But
 * ChatOpenAI numbers the `completion` of a stream, which a server ends with a reason, or at least with its usage.
 */
function showsCut({ response_metadata: metadata = {}, usage_metadata: usage }: Wire, lastArguments: unknown): boolean {
  if (lastArguments && !argumentsObject(lastArguments)) return true;
  return metadata.model_provider === "openai" && metadata.completion !== undefined && !usage;
}

/** Each integration has its own field for it, and joining chunks may have doubled its value. */
function stopOfMessage(message: Wire, lastArguments: unknown): Stop {
  const { response_metadata: metadata = {}, additional_kwargs: extras = {} } = message;
  const given = [metadata, extras].flatMap((fields) => [
    fields.finish_reason ?? fields.finishReason,
    fields.stop_reason ?? fields.stopReason ?? fields.done_reason,
  ]);
  const reason = textOf(given.find(Boolean)).replace(/^(.{3,32}?)\1+$/, "$1");
  if (metadata.status === "incomplete") return "truncated";
  if (reason === "" && showsCut(message, lastArguments)) return "truncated";
  if (reason === "pause_turn") return "paused";
  return stopOf(reason, reason === "refusal" ? reason : textOf(extras.refusal));
}

/** LangChain completes cut-off JSON in a stream, and sets broken calls aside. Here each call is as the model sent it. */
function callsOf(message: Wire): Wire[] {
  const parsed = [...recordsOf(message.tool_calls), ...recordsOf(message.invalid_tool_calls)];
  const chunks = recordsOf(message.tool_call_chunks);
  if (chunks.length > 0) {
    return chunks.map(({ id, name, args }) => ({
      ...parsed.find((call) => call.id === id),
      id,
      name,
      args: args ?? "",
    }));
  }
  const broken = message.response_metadata?.[brokenArguments] ?? {};
  const sent = recordsOf(message.additional_kwargs?.tool_calls);
  return parsed.map((call) => {
    const text = sent.find(({ id }) => id && id === call.id)?.function?.arguments;
    if (typeof text === "string" && !argumentsObject(text)) return { ...call, args: text };
    // LangChain's own parse has rounded a long number. Arguments that differ otherwise were changed on purpose.
    const isRounded = typeof text === "string" && quoteLongNumbers(text) !== text;
    if (isRounded && JSON.stringify(JSON.parse(text)) === JSON.stringify(call.args)) return { ...call, args: text };
    return Object.hasOwn(broken, call.id) ? { ...call, args: broken[call.id] } : call;
  });
}

/** The message with each call in `tool_calls`, under a distinct id, so that each can be given a result. */
function historyMessage(message: Wire, calls: Wire[]): AIMessage {
  const { id, name, content, usage_metadata, response_metadata, additional_kwargs } = message;
  const { tool_calls: _, ...extras } = additional_kwargs ?? {};
  const broken = calls.filter(({ args }) => args !== "" && !argumentsObject(args)).map((call) => [call.id, call.args]);
  return new AIMessage({
    id,
    name,
    usage_metadata,
    content: Array.isArray(content) ? content.filter((block) => !callBlocks.includes(block?.type)) : content,
    additional_kwargs: extras,
    response_metadata: {
      ...response_metadata,
      ...(broken.length > 0 && { [brokenArguments]: Object.fromEntries(broken) }),
    },
    tool_calls: calls.map(({ error, ...call }) => ({
      ...call,
      type: "tool_call" as const,
      name: historyName(call.name),
      args: argumentsObject(call.args) ?? {},
    })),
  });
}

export function readMessage(message: AIMessage): Reading<BaseMessage> {
  if (!AIMessage.isInstance(message)) throw wrongFormat("langchainMessages", "an AIMessage", message);
  const given = callsOf(message);
  const ids = distinctIds(
    message.id,
    given.map(({ id }) => id),
  );
  const calls = given.map((call, position): Wire => ({ ...call, id: ids[position] }));
  const kept: Wire[] = message.tool_calls ?? [];
  const isSound = calls.every(({ id, args }, position) => kept[position]?.id === id && kept[position]?.args === args);
  const { usage_metadata: usage, response_metadata: metadata }: Wire = message;
  return {
    id: message.id,
    model: metadata?.model_name ?? metadata?.model,
    messages: [isSound ? message : historyMessage(message, calls)],
    proposals: calls.map(({ id, name, args }) => ({ id, name: textOf(name), arguments: args })),
    stop: stopOfMessage(message, calls.at(-1)?.args),
    text: withoutThinking(message.text),
    usedProviderTools: recordsOf(message.contentBlocks).some(isProviderTool),
    usage: usage && {
      inputTokens: countOf(usage.input_tokens),
      outputTokens: countOf(usage.output_tokens),
      cachedInputTokens: countOf(usage.input_token_details?.cache_read),
      ...cacheWrites(usage.input_token_details?.cache_creation),
    },
  };
}

export function toolMessage({ id, name, text, isError }: ModelResult): ToolMessage {
  return new ToolMessage({
    tool_call_id: id,
    name: historyName(name),
    content: text,
    status: isError ? "error" : "success",
  });
}

/** LangChain's data blocks, which each integration turns into its provider's own. */
export const partFormat: PartFormat<Wire> = {
  text: (text) => ({ type: "text", text }),
  image: ({ dataUrl }) => ({ type: "image_url", image_url: { url: dataUrl } }),
  pdf: ({ base64, mediaType, filename }) => ({
    type: "file",
    source_type: "base64",
    mime_type: mediaType,
    data: base64,
    metadata: { filename },
  }),
};

export function humanMessage({ content }: Wire): BaseMessage {
  return new HumanMessage({ content });
}

/** Every integration takes tools in OpenAI's form, but only some know `strict`. */
const chatTools = openaiChat.with({ strict: false });

/** For a chat model with `bindTools`: `turn.handle` takes its `AIMessage`, or its stream of chunks. */
export const langchainMessages: Codec<
  ChatTool,
  AIMessage | AIMessageChunk | Events<AIMessageChunk>,
  BaseMessage,
  string
> = {
  name: "langchainMessages",
  tools: (specs) => chatTools.tools(specs),
  toolChoice: (choice) => (typeof choice === "string" ? choice.replace("required", "any") : choice.name),
  async read(response, onText) {
    if (!isStream(response)) return readMessage(response as AIMessage);
    let whole: AIMessageChunk | undefined;
    const onAnswer = onText && hidingThinking(onText);
    for await (const chunk of response as Events<AIMessageChunk>) {
      whole = whole ? whole.concat(chunk) : chunk;
      if (chunk.text) onAnswer?.(chunk.text);
    }
    return readMessage(whole as AIMessage);
  },
  restoreArguments: (parsed) => parsed,
  results: (results) => [...results.map(toolMessage), ...filesMessages(results, partFormat).map(humanMessage)],
  userMessage: (text, attachments) =>
    humanMessage({ content: attachments?.length ? userParts(text, attachments, partFormat) : text.toWellFormed() }),
};
