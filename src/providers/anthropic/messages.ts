import type { Codec, Model, ModelRequest, ModelResult, Reading, Stop, Usage } from "../../core/model/codec.ts";
import type { ToolSpec } from "../../core/model/tool.ts";
import { modelError } from "../errors.ts";
import { type FileSupport, type PartFormat, resultParts, userParts } from "../files.ts";
import { askingForJson, clientModel, type Endpoint, type ModelOptions, toolParameters } from "../model.ts";
import {
  argumentsObject,
  cacheWrites,
  countOf,
  distinctIds,
  type Events,
  historyName,
  isCutShort,
  isProviderTool,
  isStream,
  recordsOf,
  textOf,
  type Wire,
  windowFull,
  wrongFormat,
} from "../reading.ts";
import { anthropicAllowance } from "../schema/dialects.ts";
import { looseForm } from "../schema/loose.ts";
import { hidingThinking, withoutThinking } from "../thinking.ts";
import { assembleMessage } from "./stream.ts";

export interface AnthropicTool {
  name: string;
  description: string;
  input_schema: { type: "object"; [keyword: string]: unknown };
  strict?: boolean;
  defer_loading?: boolean;
}

export type AnthropicToolChoice =
  { type: "auto" } | { type: "any" } | { type: "none" } | { type: "tool"; name: string };

type TextBlock = { type: "text"; text: string };
type DocumentBlock = {
  type: "document";
  title: string;
  source: { type: "text"; media_type: "text/plain"; data: string };
};
type ImageType = "image/png" | "image/jpeg" | "image/gif" | "image/webp";
type Part =
  | TextBlock
  | { type: "image"; source: { type: "base64"; media_type: ImageType; data: string } }
  | { type: "document"; source: { type: "base64"; media_type: "application/pdf"; data: string } };
type ResultBlock = {
  type: "tool_result";
  tool_use_id: string;
  content: string | (Part | { type: "tool_reference"; tool_name: string })[];
  is_error?: boolean;
};

/** Blocks of the provider's own tools, such as `server_tool_use`, also pass through unchanged. */
export type AnthropicMessage =
  | { role: "user"; content: string | (Part | DocumentBlock | ResultBlock)[] }
  | {
      role: "assistant";
      content: (
        | TextBlock
        | { type: "thinking"; thinking: string; signature: string }
        | { type: "redacted_thinking"; data: string }
        | { type: "tool_use"; id: string; name: string; input: unknown }
      )[];
    };

export type AnthropicResponse = { id?: string; content: readonly object[] } | Events<object>;

export interface AnthropicOptions {
  /** By default each tool is strict if its schema and the request's limits allow. */
  strict?: boolean;
  /**
   * How a discovered tool is added. "in-history", the default, defers it and refers to it in the result, which keeps
   * the prompt cache and earlier thinking valid. "in-list" is for models and servers without deferred tools.
   */
  discovered?: "in-history" | "in-list";
  /** Default "all": images and PDFs. "images" and "none" are for models that refuse the rest. */
  files?: FileSupport;
}

export interface AnthropicCodec extends Codec<AnthropicTool, AnthropicResponse, AnthropicMessage, AnthropicToolChoice> {
  /** An agent's model, behind your own `@anthropic-ai/sdk` client. `max_tokens` defaults to 8,192. */
  model(client: { messages: Endpoint }, options: ModelOptions): Model<AnthropicMessage>;
  /** This codec with other options. */
  with(options: AnthropicOptions): AnthropicCodec;
}

/** Any other reason, one added later included, counts as truncation and runs nothing. */
const stops = new Map<unknown, Stop>([
  ["tool_use", "complete"],
  ["end_turn", "complete"],
  ["stop_sequence", "complete"],
  ["pause_turn", "paused"],
  ["refusal", "refused"],
  ["schema_enforcement_failed", "discarded"],
]);

function usageOf(usage: Wire): Usage {
  const cachedInputTokens = countOf(usage.cache_read_input_tokens);
  const inputTokens = countOf(usage.input_tokens) + countOf(usage.cache_creation_input_tokens) + cachedInputTokens;
  return {
    inputTokens,
    outputTokens: countOf(usage.output_tokens),
    cachedInputTokens,
    ...cacheWrites(usage.cache_creation_input_tokens),
  };
}

/** Leaves out what Anthropic would refuse to take back: empty text, and the loose ends of a response cut short. */
function historyBlocks(content: Wire[], callIds: string[], stop: Stop): Wire[] {
  let blocks = content.filter((block) => block.type !== "text" || textOf(block.text).trim() !== "");
  if (isCutShort(stop)) {
    const answered = new Set(blocks.map((block) => block.tool_use_id));
    blocks = blocks.filter(({ type, id }) => !textOf(type).endsWith("_tool_use") || answered.has(id));
    while (textOf(blocks.at(-1)?.type).endsWith("thinking")) blocks.pop();
  }
  let position = 0;
  return blocks.map(({ parsed_output, ...block }) => {
    if (!textOf(block.type).endsWith("tool_use")) return block;
    const call = { ...block, input: argumentsObject(block.input) ?? {} };
    return block.type === "tool_use" ? { ...call, id: callIds[position++], name: historyName(block.name) } : call;
  });
}

function readMessage(message: Wire): Reading<AnthropicMessage> {
  if (message?.error) throw modelError(message.error);
  if (!Array.isArray(message?.content)) throw wrongFormat("anthropicMessages", "a message", message);
  const content = recordsOf(message.content);
  const calls = content.filter(({ type }) => type === "tool_use");
  const ids = distinctIds(
    message.id,
    calls.map(({ id }) => id),
  );
  const stop = stops.get(message.stop_reason) ?? "truncated";
  const blocks = historyBlocks(content, ids, stop);
  return {
    id: textOf(message.id) || undefined,
    model: textOf(message.model) || undefined,
    messages: blocks.length > 0 ? [{ role: "assistant", content: blocks } as AnthropicMessage] : [],
    proposals: calls.map((call, position) => ({
      id: ids[position] as string,
      name: textOf(call.name),
      arguments: call.input ?? {},
    })),
    stop,
    ...windowFull(message.stop_reason),
    text: withoutThinking(content.map((block) => (block.type === "text" ? textOf(block.text) : "")).join("")),
    usedProviderTools: content.some(isProviderTool),
    usage: message.usage ? usageOf(message.usage) : undefined,
  };
}

/**
 * A result that holds references may hold nothing else, so its text follows the results. It goes as a document, since
 * a text block there would read as the user's own words.
 */
function resultsMessage(
  results: readonly ModelResult[],
  refersToTools: boolean,
  format: PartFormat<Part>,
): AnthropicMessage {
  const documents: (DocumentBlock | Part)[] = [];
  const blocks = results.map(({ id, name, text, isError, files, reveals = [] }): ResultBlock => {
    if (isError) return { type: "tool_result", tool_use_id: id, content: text, is_error: true };
    const parts = resultParts({ name, files }, format);
    if (!refersToTools || reveals.length === 0) {
      return { type: "tool_result", tool_use_id: id, content: parts.length > 0 ? [format.text(text), ...parts] : text };
    }
    const title = `The result of ${historyName(name)} (${id})`;
    documents.push(
      { type: "document", title, source: { type: "text", media_type: "text/plain", data: text } },
      ...parts,
    );
    const content = reveals.map((spec) => ({ type: "tool_reference" as const, tool_name: spec.name }));
    return { type: "tool_result", tool_use_id: id, content };
  });
  return { role: "user", content: [...blocks, ...documents] };
}

function referredTools(messages: readonly AnthropicMessage[]): Set<string> {
  const blocks = messages.flatMap(({ content }) => recordsOf(content));
  return new Set(blocks.flatMap(({ content }) => recordsOf(content)).map(({ tool_name }) => tool_name));
}

function anthropicCodec(options: AnthropicOptions): AnthropicCodec {
  const { strict = true, discovered = "in-history" } = options;
  const format: PartFormat<Part> = {
    text: (text) => ({ type: "text", text }),
    image: ({ mediaType, base64 }) => ({
      type: "image",
      source: { type: "base64", media_type: mediaType as ImageType, data: base64 },
    }),
    pdf: ({ base64 }) => ({
      type: "document",
      source: { type: "base64", media_type: "application/pdf", data: base64 },
    }),
    support: options.files,
    // Anthropic's limit of 5 MiB is on the base64.
    imageBytes: (5 * 1024 * 1024 * 3) / 4,
  };

  function wireTools(specs: readonly ToolSpec[], allowance = anthropicAllowance()): AnthropicTool[] {
    return specs.map((spec) => {
      const strictSchema = strict ? allowance(spec.inputSchema) : undefined;
      const tool: AnthropicTool = {
        name: spec.name,
        description: spec.description,
        input_schema: strictSchema ?? looseForm(spec.inputSchema),
      };
      if (strictSchema) tool.strict = true;
      if (spec.discovered && discovered === "in-history") tool.defer_loading = true;
      return tool;
    });
  }

  function requestBody(request: ModelRequest<AnthropicMessage>, parameters: Wire): Wire {
    const { output, toolChoice, messages } = request;
    // The answer's schema counts against the same limits as the tools', and has first call on them.
    const allowance = anthropicAllowance();
    const schema = output && strict ? allowance(output.schema) : undefined;
    const system = output && !schema ? askingForJson(request.instructions, output.schema) : request.instructions;
    // A history that was shortened may have lost the reference that loads a tool. That tool is no longer deferred.
    const referred = request.tools.some((spec) => spec.discovered) ? referredTools(messages) : undefined;
    const specs = request.tools.map((spec) =>
      spec.discovered && !referred?.has(spec.name) ? { ...spec, discovered: false } : spec,
    );
    return {
      max_tokens: 8192,
      ...toolParameters(wireTools(specs, allowance), toolChoice && codec.toolChoice(toolChoice), parameters),
      ...(schema && { output_config: { ...parameters.output_config, format: { type: "json_schema", schema } } }),
      ...(system && { system }),
      messages,
    };
  }

  const codec: AnthropicCodec = {
    name: "anthropicMessages",
    tools: (specs) => wireTools(specs),
    toolChoice(choice) {
      if (typeof choice !== "string") return { type: "tool", name: choice.name };
      return { type: choice === "required" ? "any" : choice };
    },
    async read(response, onText) {
      if (isStream(response)) return readMessage(await assembleMessage(response, onText && hidingThinking(onText)));
      const reading = readMessage(response);
      if (reading.text) onText?.(reading.text);
      return reading;
    },
    restoreArguments: (parsed) => parsed,
    results: (results) => (results.length > 0 ? [resultsMessage(results, discovered === "in-history", format)] : []),
    userMessage: (text, attachments) => ({
      role: "user",
      content: attachments?.length ? userParts(text, attachments, format) : text.toWellFormed(),
    }),
    model: (client, modelOptions) =>
      clientModel(modelOptions, {
        provider: "anthropic",
        codec,
        client,
        endpoint: client?.messages,
        body: requestBody,
      }),
    with: (changes) => anthropicCodec({ ...options, ...changes }),
  };
  return codec;
}

/** The Anthropic Messages API. */
export const anthropicMessages: AnthropicCodec = anthropicCodec({});
