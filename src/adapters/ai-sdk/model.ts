import type { LanguageModel } from "ai";
import type { Codec, Model, ModelRequest, Prices, Reading } from "../../core/model/codec.ts";
import { isRefusedAnswer, modelError } from "../../providers/errors.ts";
import { userParts } from "../../providers/files.ts";
import { askingForJson, priced, refusedAnswer, survivingRefusedFiles } from "../../providers/model.ts";
import { argumentsObject, distinctIds, historyName, isStream, recordsOf, type Wire } from "../../providers/reading.ts";
import { looseForm } from "../../providers/schema/loose.ts";
import { hidingThinking } from "../../providers/thinking.ts";
import { filesMessages } from "../files.ts";
import { partFormat } from "./parts.ts";
import { checkModel, isClientCall, readResult, StreamAssembly } from "./response.ts";

export interface AiSdkModelOptions {
  /** For a million tokens. With them, usage has a `cost`. */
  prices?: Prices;
  /** Anything else goes to each request, such as `maxOutputTokens` or `providerOptions`. */
  [setting: string]: unknown;
}

/** A part as the next request must have it. Signatures, such as Gemini's, come as metadata and go back as options. */
function historyPart({ providerMetadata, ...part }: Wire): Wire[] {
  const options = providerMetadata ? { providerOptions: providerMetadata } : {};
  const { type, toolCallId, toolName, data } = part;
  switch (type) {
    case "text":
    case "reasoning":
      return part.text === "" && !providerMetadata ? [] : [{ type, text: part.text, ...options }];
    case "tool-call": {
      const executed = part.providerExecuted ? { providerExecuted: true } : { toolName: historyName(toolName) };
      return [{ type, toolCallId, toolName, input: argumentsObject(part.input) ?? {}, ...executed, ...options }];
    }
    case "tool-result": {
      const output = { type: part.isError ? "error-json" : "json", value: part.result };
      return part.preliminary ? [] : [{ type, toolCallId, toolName, output, ...options }];
    }
    case "custom":
      return [{ ...part, ...options }];
    case "file":
    case "reasoning-file": {
      // The history is stored as JSON, which holds neither bytes nor a URL object.
      if (data.type !== "data") return [];
      const base64 = typeof data.data === "string" ? data.data : Buffer.from(data.data).toString("base64");
      return [{ ...part, data: { type: "data", data: base64 }, ...options }];
    }
    default:
      return [];
  }
}

async function assemble(parts: AsyncIterable<Wire> | Iterable<Wire>, onText?: (delta: string) => void): Promise<Wire> {
  const assembly = new StreamAssembly();
  for await (const part of parts) {
    if (part.type === "error") throw part.error;
    if (part.type === "text-delta" && part.delta) onText?.(part.delta);
    assembly.add(part);
  }
  return assembly.result;
}

/** Its messages are those of the AI SDK's provider specification, version 4. */
const codec: Codec<Wire, Wire, Wire, Wire> = {
  name: "aiSdkV4",
  tools: (specs) =>
    specs.map(({ name, description, inputSchema }) => ({
      type: "function",
      name,
      description,
      inputSchema: looseForm(inputSchema),
    })),
  toolChoice: (choice) => (typeof choice === "string" ? { type: choice } : { type: "tool", toolName: choice.name }),
  async read(response, onText) {
    const result = isStream(response) ? await assemble(response, onText && hidingThinking(onText)) : response;
    const parts = recordsOf(result.content);
    const ids = distinctIds(
      result.response?.id,
      parts.filter(isClientCall).map(({ toolCallId }) => toolCallId),
    );
    const content = parts.map((part) => (isClientCall(part) ? { ...part, toolCallId: ids.shift() } : part));
    const history = content.flatMap(historyPart);
    return {
      ...readResult({ ...result, content }),
      messages: history.length > 0 ? [{ role: "assistant", content: history }] : [],
    };
  },
  restoreArguments: (parsed) => parsed,
  results(results) {
    const content = results.map(({ id, name, text, isError }) => ({
      type: "tool-result",
      toolCallId: id,
      toolName: historyName(name),
      output: { type: isError ? "error-text" : "text", value: text },
    }));
    return content.length > 0 ? [{ role: "tool", content }, ...filesMessages(results, partFormat)] : [];
  },
  userMessage: (text, attachments) => ({
    role: "user",
    content: attachments?.length ? userParts(text, attachments, partFormat) : [partFormat.text(text.toWellFormed())],
  }),
};

function callOptions(request: ModelRequest<Wire>, settings: Wire): Wire {
  const { output, toolChoice, messages, signal } = request;
  const tools = [...(settings.tools ?? []), ...codec.tools(request.tools)];
  // Several providers, Gemini among them, refuse a response format beside tools.
  const isAskedInWords = output && tools.length > 0;
  const system = isAskedInWords ? askingForJson(request.instructions, output.schema) : request.instructions;
  return {
    ...settings,
    ...(tools.length > 0 && { tools, toolChoice: toolChoice ? codec.toolChoice(toolChoice) : settings.toolChoice }),
    ...(output && !isAskedInWords && { responseFormat: { type: "json", ...output } }),
    prompt: system ? [{ role: "system", content: system }, ...messages] : messages,
    abortSignal: signal,
  };
}

/** An agent's model, behind any AI SDK provider: Gemini, Bedrock, Mistral and the rest. */
export function aiSdkModel(languageModel: LanguageModel, options: AiSdkModelOptions = {}): Model {
  const model = checkModel("aiSdkModel()", languageModel);
  const { prices, ...settings } = options;

  async function respond(request: ModelRequest<Wire>): Promise<Reading<Wire>> {
    const { signal, onText } = request;
    const call = callOptions(request, settings) as never;
    try {
      const reading = await codec.read(
        onText ? (await model.doStream(call)).stream : await model.doGenerate(call),
        onText,
      );
      signal.throwIfAborted();
      return { ...reading, usage: priced(reading.usage, prices) };
    } catch (error) {
      signal.throwIfAborted();
      const failure = modelError(error);
      if (isRefusedAnswer(failure)) return refusedAnswer();
      throw failure;
    }
  }
  return {
    provider: model.provider.split(".")[0] as string,
    name: model.modelId,
    codec,
    respond: survivingRefusedFiles(respond),
  } as Model;
}
