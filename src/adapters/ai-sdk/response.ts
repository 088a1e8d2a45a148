import type { LanguageModel } from "ai";
import type { Stop } from "../../core/model/codec.ts";
import { DefinitionError } from "../../core/model/errors.ts";
import { stopOf } from "../../providers/openai/chat.ts";
import { cacheWrites, countOf, textOf, type Wire } from "../../providers/reading.ts";
import { withoutThinking } from "../../providers/thinking.ts";
import type { FrameworkCall, FrameworkResponse } from "../relay.ts";

export type ModelV4 = Extract<LanguageModel, { specificationVersion: "v4" }>;

export function checkModel(caller: string, model: LanguageModel): ModelV4 {
  if (Object(model).specificationVersion === "v4") return model as ModelV4;
  throw new DefinitionError(
    `${caller} needs an AI SDK 7 language model, such as google("gemini-3-pro"). For a model's id, use gateway(id); for an older provider's model, wrapLanguageModel().`,
  );
}

export function isClientCall(part: Wire): boolean {
  return part.type === "tool-call" && !part.providerExecuted;
}

export function callOf({ toolCallId, toolName, input }: Wire): FrameworkCall {
  return { id: toolCallId, name: toolName, arguments: input };
}

const stops = new Map<unknown, Stop>([
  ["stop", "complete"],
  ["tool-calls", "complete"],
  ["length", "truncated"],
  ["content-filter", "refused"],
]);

/** The SDK's providers know few compatible servers' words, so where they give none of theirs, the server's own is read. */
function stopOfResult({ unified, raw }: Wire, hasCalls: boolean): Stop {
  if (raw === "pause_turn") return "paused";
  const known = stops.get(unified);
  if (known) return known;
  const stop = raw ? stopOf(raw, "") : "truncated";
  // The SDK gives no call a result after a reason that it does not know.
  return stop === "complete" && (hasCalls || unified === "error") ? "truncated" : stop;
}

/** Reads what `doGenerate` gives, or `StreamAssembly` builds. */
export function readResult({ content, finishReason, usage, response }: Wire): FrameworkResponse {
  const parts: Wire[] = content;
  return {
    id: response?.id,
    model: response?.modelId,
    proposals: parts
      .filter(isClientCall)
      .map((part) => ({ id: part.toolCallId, name: part.toolName, arguments: part.input })),
    stop: stopOfResult(finishReason ?? {}, parts.some(isClientCall)),
    text: withoutThinking(parts.map((part) => (part.type === "text" ? textOf(part.text) : "")).join("")),
    usedProviderTools: parts.some(({ type }) => type === "tool-result" || type === "source"),
    usage:
      usage?.inputTokens?.total === undefined
        ? undefined
        : {
            inputTokens: countOf(usage.inputTokens.total),
            outputTokens: countOf(usage.outputTokens?.total),
            cachedInputTokens: countOf(usage.inputTokens.cacheRead),
            ...cacheWrites(usage.inputTokens.cacheWrite),
          },
  };
}

const wholeParts = new Set(["tool-call", "tool-result", "source", "custom", "file", "reasoning-file"]);

/** Builds from the parts of `doStream` what `doGenerate` would have given. */
export class StreamAssembly {
  readonly result: Wire = { content: [] };
  readonly #open = new Map<string, Wire>();

  add({ type, ...fields }: Wire): void {
    const [, kind, phase] = /^(text|reasoning)-(start|delta|end)$/.exec(type) ?? [];
    if (kind) {
      const key = `${kind}/${fields.id}`;
      let part = phase === "start" ? undefined : this.#open.get(key);
      if (!part) {
        part = { type: kind, text: "" };
        this.#open.set(key, part);
        this.result.content.push(part);
      }
      part.text += textOf(fields.delta);
      if (fields.providerMetadata) part.providerMetadata = fields.providerMetadata;
    } else if (wholeParts.has(type)) this.result.content.push({ type, ...fields });
    else if (type === "response-metadata") this.result.response = { ...this.result.response, ...fields };
    else if (type === "finish") Object.assign(this.result, fields);
  }
}
