import type { Codec, Model, ModelRequest, Reading, Stop } from "../../core/model/codec.ts";
import type { JsonSchema } from "../../core/model/json.ts";
import type { ToolSpec } from "../../core/model/tool.ts";
import { modelError } from "../errors.ts";
import { type FileSupport, type PartFormat, resultParts, userParts } from "../files.ts";
import { askingForJson, clientModel, type Endpoint, type ModelOptions, toolParameters } from "../model.ts";
import {
  cacheWrites,
  countOf,
  distinctIds,
  type Events,
  historyArguments,
  historyName,
  isProviderTool,
  isStream,
  recordsOf,
  textOf,
  type Wire,
  wrongFormat,
} from "../reading.ts";
import { openaiStrict } from "../schema/dialects.ts";
import { withoutStrictNulls } from "../schema/restore.ts";
import { hidingThinking, withoutThinking } from "../thinking.ts";
import { answerFormat, functionDefinition, restoreAnswer } from "./definitions.ts";
import { assembleResponse } from "./responses-stream.ts";

export interface ResponsesTool {
  type: "function";
  name: string;
  description: string;
  parameters: JsonSchema;
  strict: boolean;
}

export type ResponsesToolChoice = "auto" | "none" | "required" | { type: "function"; name: string };

type InputPart =
  | { type: "input_text"; text: string }
  | { type: "input_image"; image_url: string; detail: "auto" }
  | { type: "input_file"; filename: string; file_data: string };

/** An item of `input`. Those of the provider's own tools, such as `web_search_call`, also pass through unchanged. */
export type ResponsesItem =
  | { type: "message"; role: "user"; content: string | InputPart[] }
  | {
      type: "message";
      role: "assistant";
      id: string;
      status: "completed" | "incomplete";
      content: ({ type: "output_text"; text: string; annotations: never[] } | { type: "refusal"; refusal: string })[];
    }
  | {
      type: "reasoning";
      id: string;
      summary: { type: "summary_text"; text: string }[];
      encrypted_content?: string | null;
    }
  | { type: "function_call"; call_id: string; name: string; arguments: string }
  | { type: "function_call_output"; call_id: string; output: string | InputPart[] }
  | { type: "additional_tools"; role: "developer"; tools: ResponsesTool[] };

export type ResponsesResponse = { id?: string; output: readonly object[] } | Events<object>;

export interface ResponsesOptions {
  /** By default each tool is strict if its schema allows. */
  strict?: boolean;
  /**
   * How a discovered tool is added. "in-history", the default, uses an `additional_tools` item and keeps the prompt
   * cache. "in-list" appends it to `tools`, for models and servers without that item.
   */
  discovered?: "in-history" | "in-list";
  /** Default "all": images and PDFs. "images" and "none" are for models that refuse the rest. */
  files?: FileSupport;
}

export interface ResponsesCodec extends Codec<ResponsesTool, ResponsesResponse, ResponsesItem, ResponsesToolChoice> {
  /** An agent's model, behind your own `openai` client. */
  model(client: { responses: Endpoint }, options: ModelOptions): Model<ResponsesItem>;
  /** This codec with other options. */
  with(options: ResponsesOptions): ResponsesCodec;
}

function stopOf(response: Wire, parts: Wire[], calls: Wire[]): Stop {
  if (response.incomplete_details?.reason === "content_filter" || parts.some(({ type }) => type === "refusal")) {
    return "refused";
  }
  const isWhole =
    (response.status ?? "completed") === "completed" && calls.every(({ status }) => status !== "incomplete");
  return isWhole ? "complete" : "truncated";
}

/** Leaves out what only a response may have, and what the client's `parse` helpers add. */
function historyItem({ created_by, parsed_arguments, ...item }: Wire): Wire {
  if (item.type === "message") return { ...item, content: recordsOf(item.content).map(({ parsed, ...part }) => part) };
  if (item.type !== "function_call") return item;
  return { ...item, name: historyName(item.name), arguments: historyArguments(item.arguments) };
}

function readResponse(response: Wire): Reading<ResponsesItem> {
  if (response?.error || response?.status === "failed") throw modelError(response.error ?? {});
  if (!Array.isArray(response?.output)) throw wrongFormat("openaiResponses", "a response", response);
  if (response.status === "queued" || response.status === "in_progress") {
    throw new TypeError(`This response is still ${response.status}. Retrieve it again once it has finished.`);
  }
  const output = recordsOf(response.output);
  const calls = output.filter(({ type }) => type === "function_call");
  const ids = distinctIds(
    response.id,
    calls.map(({ call_id }) => call_id),
  );
  const parts = output.flatMap((item) => (item.type === "message" ? recordsOf(item.content) : []));

  const items = output.map(historyItem).filter((item) => item.type !== "message" || item.content.length > 0);
  items
    .filter(({ type }) => type === "function_call")
    .forEach((item, position) => {
      item.call_id = ids[position];
    });
  // OpenAI refuses a reasoning item without the item that it led to.
  while (items.at(-1)?.type === "reasoning") items.pop();
  const { usage } = response;
  return {
    id: textOf(response.id) || undefined,
    model: textOf(response.model) || undefined,
    messages: items as ResponsesItem[],
    proposals: calls.map((call, position) => ({
      id: ids[position] as string,
      name: textOf(call.name),
      arguments: call.arguments ?? "",
    })),
    stop: stopOf(response, parts, calls),
    text: withoutThinking(parts.map((part) => textOf(part.text ?? part.refusal)).join("")),
    usedProviderTools: output.some(isProviderTool),
    usage: usage
      ? {
          inputTokens: countOf(usage.input_tokens),
          outputTokens: countOf(usage.output_tokens),
          cachedInputTokens: countOf(usage.input_tokens_details?.cached_tokens),
          ...cacheWrites(usage.input_tokens_details?.cache_write_tokens),
        }
      : undefined,
  };
}

function requestBody(
  codec: ResponsesCodec,
  strict: boolean,
  request: ModelRequest<ResponsesItem>,
  parameters: Wire,
): Wire {
  const { output, toolChoice, messages } = request;
  const format = parameters.text?.format ? undefined : answerFormat(output, strict);
  const instructions = output && !format ? askingForJson(request.instructions, output.schema) : request.instructions;
  // A history that was shortened may have lost the item that added a tool. That tool goes back in the list.
  const added = new Set(
    messages.flatMap((item) => (item.type === "additional_tools" ? item.tools : [])).map(({ name }) => name),
  );
  const specs = request.tools.map((spec) =>
    spec.discovered && !added.has(spec.name) ? { ...spec, discovered: false } : spec,
  );
  return {
    ...toolParameters(codec.tools(specs), toolChoice && codec.toolChoice(toolChoice), parameters),
    ...(format && { text: { ...parameters.text, format: { type: "json_schema", ...format } } }),
    ...(instructions && { instructions }),
    input: messages,
  };
}

function responsesCodec(options: ResponsesOptions): ResponsesCodec {
  const { strict = true, discovered = "in-history" } = options;
  const wireTool = (spec: ToolSpec): ResponsesTool => ({ type: "function", ...functionDefinition(spec, strict) });
  const format: PartFormat<InputPart> = {
    text: (text) => ({ type: "input_text", text }),
    image: ({ dataUrl }) => ({ type: "input_image", image_url: dataUrl, detail: "auto" }),
    pdf: ({ dataUrl, filename }) => ({ type: "input_file", filename, file_data: dataUrl }),
    support: options.files,
  };
  const codec: ResponsesCodec = {
    name: "openaiResponses",
    tools: (specs) => specs.filter((spec) => discovered === "in-list" || !spec.discovered).map(wireTool),
    toolChoice: (choice) => (typeof choice === "string" ? choice : { type: "function", name: choice.name }),
    async read(response, onText) {
      if (isStream(response)) return readResponse(await assembleResponse(response, onText && hidingThinking(onText)));
      const reading = readResponse(response);
      if (reading.text) onText?.(reading.text);
      return reading;
    },
    restoreArguments: (parsed, schema) => (strict ? withoutStrictNulls(parsed, schema) : parsed),
    sendsOptionalAsNull: (schema) => strict && openaiStrict(schema).schema !== undefined,
    results(results) {
      const items = results.map((result): ResponsesItem => {
        const parts = resultParts(result, format);
        const output = parts.length > 0 ? [format.text(result.text), ...parts] : result.text;
        return { type: "function_call_output", call_id: result.id, output };
      });
      const revealed = new Map(results.flatMap(({ reveals = [] }) => reveals).map((spec) => [spec.name, spec]));
      if (discovered === "in-list" || revealed.size === 0) return items;
      return [...items, { type: "additional_tools", role: "developer", tools: [...revealed.values()].map(wireTool) }];
    },
    userMessage: (text, attachments) => ({
      type: "message",
      role: "user",
      content: attachments?.length ? userParts(text, attachments, format) : text.toWellFormed(),
    }),
    model: (client, modelOptions) =>
      clientModel(modelOptions, {
        provider: "openai",
        codec,
        client,
        endpoint: client?.responses,
        body: (request, parameters) => requestBody(codec, strict, request, parameters),
        restoreAnswer,
      }),
    with: (changes) => responsesCodec({ ...options, ...changes }),
  };
  return codec;
}

/** The OpenAI Responses API. */
export const openaiResponses: ResponsesCodec = responsesCodec({});
