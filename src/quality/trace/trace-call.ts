import type { CallEventDetails } from "../../core/model/audit-details.ts";
import type { AuditEvent } from "../../core/model/audit-event.ts";
import type { Call } from "../../core/model/call.ts";
import { isRecord, type Json } from "../../core/model/json.ts";
import type { TraceCall, TraceEvent } from "./trace.ts";

export type Audience = "owner" | "operator";

const longestText = 200;
const mostItems = 20;
const deepest = 6;

export function iso(time: number): string {
  return new Date(time).toISOString();
}

export function traceCall(call: Call, chain: readonly AuditEvent[], audience: Audience): TraceCall {
  const details = chain.map(({ payload }): Partial<CallEventDetails> => JSON.parse(payload ?? "{}"));
  const { approval } = call;
  return {
    id: call.id,
    tool: call.tool,
    effect: call.effect,
    variant: call.variant,
    delegate: call.delegate,
    client: call.client,
    runId: call.runId,
    // The audit chain's copy is cleared of secrets; the call's own is what was sent.
    arguments: summarise(details[0]?.proposal?.arguments ?? null),
    mended: call.mended,
    state: call.state,
    createdAt: iso(call.createdAt),
    latencyMs: call.settledAt === undefined ? undefined : call.settledAt - call.createdAt,
    idempotencyKey: call.effect && call.effect !== "read" ? (call.repeatOf ?? call.id) : undefined,
    approval: approval && {
      id: approval.id,
      digest: approval.digest,
      requirements: approval.requirements,
      requestedAt: iso(approval.requestedAt),
      expiresAt: iso(approval.expiresAt),
      signedBy: approval.signatures.map(({ by }) => by),
    },
    attempts: call.attempts.map(({ startedAt, endedAt, end, detail }) => ({
      startedAt: iso(startedAt),
      latencyMs: endedAt === undefined ? undefined : endedAt - startedAt,
      end,
      detail: audience === "operator" ? detail : undefined,
    })),
    events: chain.map(({ type, at }, index): TraceEvent => {
      const { proposal: _, cause, ...rest } = details[index] ?? {};
      if (audience === "operator") return { type, at: iso(at), ...rest, cause };
      // Format 1 recorded why `reconcile` was unsure as part of its answer.
      return { type, at: iso(at), ...rest, answer: rest.answer?.split(":")[0] };
    }),
    output: call.output === undefined ? undefined : summarise(call.output),
    error: call.error,
    repeatOf: call.repeatOf,
    replacedBy: call.replacedBy,
    undoes: call.undoes,
    compensation: call.compensation && { state: call.compensation.state },
    erased: call.erased,
  };
}

export function shorten(text: string, characters: number): string {
  if (text.length <= characters) return text;
  const kept = text.slice(0, characters).replace(/[\ud800-\udbff]$/, "");
  return `${kept}… (${text.length - kept.length} more characters)`;
}

function summarise(value: Json, depth = 0): Json {
  if (typeof value === "string") return shorten(value, longestText);
  if (typeof value !== "object" || value === null) return value;
  if (depth === deepest) return "…";
  if (isRecord(value)) {
    const fields = Object.entries(value);
    const kept = fields
      .slice(0, mostItems)
      .map(([name, item]) => [shorten(name, longestText), summarise(item, depth + 1)]);
    if (fields.length > mostItems) kept.push(["…", `${fields.length - mostItems} more fields`]);
    return Object.fromEntries(kept);
  }
  const kept = value.slice(0, mostItems).map((item) => summarise(item, depth + 1));
  return value.length > mostItems ? [...kept, `… (${value.length - mostItems} more items)`] : kept;
}
