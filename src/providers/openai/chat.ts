import type { Codec, Model, ModelRequest, Reading, Stop, Usage } from "../../core/model/codec.ts";
import { isRecord, type JsonSchema } from "../../core/model/json.ts";
import { keepingErrorBodies, modelError } from "../errors.ts";
import { type FileSupport, type PartFormat, resultParts, userParts } from "../files.ts";
import { askingForJson, clientModel, type Endpoint, type ModelOptions, toolParameters } from "../model.ts";
import {
  cacheWrites,
  countOf,
  distinctIds,
  type Events,
  historyArguments,
  historyName,
  isStream,
  recordsOf,
  textOf,
  type Wire,
  windowFull,
  wrongFormat,
} from "../reading.ts";
import { openaiStrict } from "../schema/dialects.ts";
import { withPlainPatterns } from "../schema/patterns.ts";
import { withoutStrictNulls } from "../schema/restore.ts";
import { typedForm } from "../schema/typed.ts";
import { hidingThinking, withoutThinking } from "../thinking.ts";
import { assembleCompletion, contentText } from "./chat-stream.ts";
import { answerFormat, functionDefinition, restoreAnswer } from "./definitions.ts";

export interface ChatTool {
  type: "function";
  function: { name: string; description: string; parameters: JsonSchema; strict?: boolean };
}

export type ChatToolChoice = "auto" | "none" | "required" | { type: "function"; function: { name: string } };

type ChatPart =
  | { type: "text"; text: string }
  | { type: "image_url"; image_url: { url: string } }
  | { type: "file"; file: { filename: string; file_data: string } };

/** An assistant's message also keeps what its server added, such as `reasoning_content`. */
export type ChatMessage =
  | { role: "user"; content: string | ChatPart[] }
  | { role: "tool"; tool_call_id: string; content: string }
  | {
      role: "assistant";
      content: string | null;
      tool_calls?: { id: string; type: "function"; function: { name: string; arguments: string } }[];
    };

export type ChatResponse = { id?: string; choices: readonly object[] } | Events<object>;

export interface ChatOptions {
  /**
   * By default each tool is strict if its schema allows. `false` is for servers that refuse the field, and
   * "all-or-none" for DeepSeek's `/beta` address, which refuses a mixture.
   */
  strict?: boolean | "all-or-none";
  /** Default "all": images and PDFs. "images" and "none" are for models that refuse the rest. */
  files?: FileSupport;
}

export interface ChatCodec extends Codec<ChatTool, ChatResponse, ChatMessage, ChatToolChoice> {
  /** An agent's model, behind your own `openai` client. */
  model(client: { chat: { completions: Endpoint } }, options: ModelOptions): Model<ChatMessage>;
  /** This codec with other options. */
  with(options: ChatOptions): ChatCodec;
}

const finishedReasons = new Set([
  "stop",
  "tool_calls",
  "function_call",
  "tool_use",
  "end_turn",
  "stop_sequence",
  "eos",
  "eos_token",
]);

/** Servers have many words for stopping early, so a reason that is not known to be a finish runs nothing. */
export function stopOf(finishReason: unknown, refusal: string): Stop {
  const reason = textOf(finishReason).toLowerCase() || "stop";
  if (refusal || reason === "content_filter" || reason === "sensitive") return "refused";
  // DeepSeek and GLM answer 200 when their own systems failed in mid-response.
  if (reason === "insufficient_system_resource" || reason === "network_error") return "discarded";
  return finishedReasons.has(reason) ? "complete" : "truncated";
}

function usageOf(usage: Wire): Usage {
  const inputTokens = countOf(usage.prompt_tokens);
  const cached = usage.prompt_tokens_details?.cached_tokens ?? usage.prompt_cache_hit_tokens ?? usage.cached_tokens;
  // xAI and Gemini count reasoning in the total alone.
  const outputTokens = Math.max(countOf(usage.completion_tokens), countOf(usage.total_tokens) - inputTokens);
  const { cache_write_tokens, cache_creation_input_tokens } = usage.prompt_tokens_details ?? {};
  const written = cacheWrites(cache_write_tokens ?? cache_creation_input_tokens);
  return { inputTokens, outputTokens, cachedInputTokens: countOf(cached), ...written };
}

function historyCall({ index, ...call }: Wire, id: string | undefined): Wire {
  if (call.custom) return { ...call, id };
  const { name, arguments: given } = call.function ?? {};
  return { ...call, id, type: "function", function: { name: historyName(name), arguments: historyArguments(given) } };
}

function readCompletion(completion: Wire): Reading<ChatMessage> {
  if (completion?.error) throw modelError(completion.error);
  if (!Array.isArray(completion?.choices)) throw wrongFormat("openaiChat", "a chat completion", completion);
  const choice = completion.choices[0];
  if (choice?.error) throw modelError(choice.error);
  if (choice?.delta && !choice.message) throw wrongFormat("openaiChat", "a whole completion, not one chunk", choice);
  if (!isRecord(choice?.message)) throw modelError({ message: "The provider's response has no message." });

  const { content, tool_calls, refusal, audio, annotations, parsed, ...rest } = choice.message as Wire;
  const calls = recordsOf(tool_calls);
  const ids = distinctIds(
    completion.id,
    calls.map(({ id }) => id),
  );
  const text = withoutThinking(contentText(content)) || textOf(refusal);
  const message: Wire = { role: "assistant", content: content || textOf(refusal) || (content ?? null) };
  for (const [field, value] of Object.entries(rest)) if (value != null && !(field in message)) message[field] = value;
  if (audio?.id) message.audio = { id: audio.id };
  if (calls.length > 0) message.tool_calls = calls.map((call, position) => historyCall(call, ids[position]));
  return {
    id: textOf(completion.id) || undefined,
    model: textOf(completion.model) || undefined,
    // Servers refuse a history with an assistant's message that says nothing.
    messages: text || calls.length > 0 || message.audio ? [message as ChatMessage] : [],
    proposals: calls.map((call, position) => ({
      id: ids[position] as string,
      name: textOf((call.custom ?? call.function)?.name),
      arguments: call.custom?.input ?? call.function?.arguments ?? "",
    })),
    stop: stopOf(choice.finish_reason, textOf(refusal)),
    ...windowFull(choice.finish_reason),
    text,
    usedProviderTools: recordsOf(annotations).length > 0,
    usage: completion.usage ? usageOf(completion.usage) : undefined,
  };
}

function requestBody(codec: ChatCodec, strict: boolean, request: ModelRequest<ChatMessage>, parameters: Wire): Wire {
  const { output, toolChoice } = request;
  // The user's own `response_format` wins: DeepSeek, Qwen and GLM take only `{ type: "json_object" }`.
  const format = parameters.response_format ? undefined : answerFormat(output, strict, typedForm);
  const instructions = output && !format ? askingForJson(request.instructions, output.schema) : request.instructions;
  return {
    ...(parameters.stream && { stream_options: { include_usage: true } }),
    ...toolParameters(codec.tools(request.tools), toolChoice && codec.toolChoice(toolChoice), parameters),
    ...(format && { response_format: { type: "json_schema", json_schema: format } }),
    messages: instructions ? [{ role: "system", content: instructions }, ...request.messages] : request.messages,
  };
}

function chatCodec(options: ChatOptions): ChatCodec {
  const mayBeStrict = options.strict !== false;
  const format: PartFormat<ChatPart> = {
    text: (text) => ({ type: "text", text }),
    image: ({ dataUrl }) => ({ type: "image_url", image_url: { url: dataUrl } }),
    pdf: ({ dataUrl, filename }) => ({ type: "file", file: { filename, file_data: dataUrl } }),
    support: options.files,
  };
  const codec: ChatCodec = {
    name: "openaiChat",
    tools(specs) {
      const useStrict =
        options.strict === "all-or-none" ? specs.every((spec) => openaiStrict(spec.inputSchema).schema) : mayBeStrict;
      return specs.map((spec) => {
        const { name, description, parameters: schema, strict } = functionDefinition(spec, useStrict, typedForm);
        const parameters = withPlainPatterns(schema);
        return {
          type: "function",
          function: strict ? { name, description, parameters, strict } : { name, description, parameters },
        };
      });
    },
    toolChoice: (choice) =>
      typeof choice === "string" ? choice : { type: "function", function: { name: choice.name } },
    async read(response, onText) {
      if (isStream(response))
        return readCompletion(await assembleCompletion(response, onText && hidingThinking(onText)));
      const reading = readCompletion(response);
      if (reading.text) onText?.(reading.text);
      return reading;
    },
    restoreArguments: (parsed, schema) => (mayBeStrict ? withoutStrictNulls(parsed, schema) : parsed),
    sendsOptionalAsNull: (schema) => mayBeStrict && openaiStrict(schema).schema !== undefined,
    results(results) {
      const messages = results.map(({ id, text }): ChatMessage => ({ role: "tool", tool_call_id: id, content: text }));
      // A tool's message holds text alone, and nothing may come between the tools' messages.
      const parts = results.flatMap((result) => resultParts(result, format));
      return parts.length > 0 ? [...messages, { role: "user", content: parts }] : messages;
    },
    userMessage: (text, attachments) => ({
      role: "user",
      content: attachments?.length ? userParts(text, attachments, format) : text.toWellFormed(),
    }),
    model(client, modelOptions) {
      const create: Endpoint["create"] = (body, sent) => keepingErrorBodies(client).chat.completions.create(body, sent);
      return clientModel(modelOptions, {
        provider: "openai",
        codec,
        client,
        endpoint: typeof client?.chat?.completions?.create === "function" ? { create } : undefined,
        body: (request, parameters) => requestBody(codec, mayBeStrict, request, parameters),
        restoreAnswer,
      });
    },
    with: (changes) => chatCodec({ ...options, ...changes }),
  };
  return codec;
}

/** OpenAI Chat Completions, and compatible servers such as DeepSeek, Qwen, Kimi, GLM, vLLM and Ollama. */
export const openaiChat: ChatCodec = chatCodec({});
