import { type Attributes, SpanKind } from "@opentelemetry/api";
import type { Call } from "../../core/model/call.ts";
import type { JournalBodies } from "../../core/model/journal.ts";
import type { Json } from "../../core/model/json.ts";
import { redact, redactText } from "../../core/results/redact.ts";
import type { PassObserver } from "../../runs/worker.ts";
import { shorten } from "../trace/trace-call.ts";

// The attribute names are literals, because the conventions' package marks its GenAI constants as deprecated.

export type RunSubject = Parameters<PassObserver>[0];

export interface SpanFacts {
  name: string;
  kind: SpanKind;
  attributes: Attributes;
  /** Becomes `error.type`, and marks the span as failed. */
  error?: string;
}

const longestContent = 8192;

function content(value: Json | undefined): string | undefined {
  return value === undefined ? undefined : shorten(JSON.stringify(redact(value)), longestContent);
}

function listed(names: readonly string[] | undefined): string | undefined {
  return names?.join(", ") || undefined;
}

export function toolSpan(call: Call, description: string | undefined, withContent: boolean): SpanFacts {
  // The name of a tool that does not exist is the model's own text: content, and without bound on its values.
  const tool = description !== undefined || call.effect ? call.tool : "unknown_tool";
  return {
    name: `execute_tool ${tool}`,
    kind: SpanKind.INTERNAL,
    error: call.error?.code ?? (call.state === "unknown" ? "UNKNOWN_OUTCOME" : undefined),
    attributes: {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": tool,
      "gen_ai.tool.type": "function",
      "gen_ai.tool.description": description,
      "gen_ai.tool.call.id": call.providerCallId || call.id,
      "gen_ai.conversation.id": call.conversation,
      "countersign.call.id": call.id,
      "countersign.call.state": call.state,
      "countersign.call.attempts": call.attempts.length,
      "countersign.call.repeat_of": call.repeatOf,
      "countersign.tool.effect": call.effect,
      "countersign.tool.variant": call.variant,
      "countersign.approval.id": call.approval?.id,
      "countersign.approval.covered_for": listed(call.approval?.signatures.flatMap((each) => each.for ?? [])),
      "countersign.budget.names": listed(call.charges?.map(({ name }) => name)),
      "countersign.grant.ids": listed(call.grants),
      "countersign.run.id": call.runId,
      ...(withContent && {
        "gen_ai.tool.call.arguments": content(call.arguments),
        "gen_ai.tool.call.result": content(call.output),
      }),
    },
  };
}

export function chatSpan(response: JournalBodies["response"], run: RunSubject, withContent: boolean): SpanFacts {
  const { codec, model, stop, calls, usage, text } = response;
  // A workflow's agents each have a model of their own, which only the response names.
  const requested = run.model?.name ?? model;
  const reason = stop === "complete" ? (calls > 0 ? "tool_call" : "stop") : stop === "truncated" ? "length" : stop;
  const parts = text ? [{ type: "text", content: shorten(redactText(text), longestContent) }] : [];
  return {
    name: requested ? `chat ${requested}` : "chat",
    kind: SpanKind.CLIENT,
    attributes: {
      "gen_ai.operation.name": "chat",
      "gen_ai.provider.name": run.model?.provider ?? (codec.startsWith("anthropic") ? "anthropic" : "openai"),
      "gen_ai.request.model": requested,
      "gen_ai.response.model": model,
      "gen_ai.response.finish_reasons": [reason],
      "gen_ai.usage.input_tokens": usage?.inputTokens,
      "gen_ai.usage.output_tokens": usage?.outputTokens,
      "gen_ai.usage.cache_read.input_tokens": usage?.cachedInputTokens,
      "gen_ai.conversation.id": run.conversation,
      "countersign.usage.cost": usage?.cost,
      ...(withContent && {
        "gen_ai.output.messages": JSON.stringify([{ role: "assistant", parts, finish_reason: reason }]),
      }),
    },
  };
}

export function runSpan({ kind, name, runId, conversation, model }: RunSubject): SpanFacts {
  return {
    name: `invoke_${kind} ${name}`,
    kind: SpanKind.INTERNAL,
    attributes: {
      "gen_ai.operation.name": `invoke_${kind}`,
      [`gen_ai.${kind}.name`]: name,
      "gen_ai.provider.name": model?.provider,
      "gen_ai.request.model": model?.name,
      "gen_ai.conversation.id": conversation,
      "countersign.run.id": runId,
    },
  };
}
