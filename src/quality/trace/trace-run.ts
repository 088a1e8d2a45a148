import { nameOf } from "../../core/model/digest.ts";
import type { Store } from "../../core/model/store.ts";
import { redactText } from "../../core/results/redact.ts";
import { journalStreamOf, type RunBody, type RunRecord, runKind } from "../../runs/record.ts";
import { standingOf } from "../../runs/views.ts";
import type { Trace, TraceTurn } from "./trace.ts";
import type { Audience } from "./trace-call.ts";

export async function locateRun(
  store: Store,
  runId: string,
): Promise<(Omit<Trace, "turns"> & { turnKeys: Set<string> }) | undefined> {
  const record = await store.record<RunBody>(runKind, runId);
  if (!record) return undefined;
  const { identity, conversation } = record.body;
  const owner = { principal: identity.id, tenant: record.tenant || undefined };
  return { owner, conversation, runId, turnKeys: new Set([nameOf(runId)]) };
}

/** The run that a turn is. A host may give a turn any id, so the run must be of this conversation. */
export async function runOfTurn(store: Store, stream: string, turn: string): Promise<RunRecord | undefined> {
  const record = turn.startsWith("run_") ? ((await store.record(runKind, turn)) as RunRecord | undefined) : undefined;
  return record && journalStreamOf(record) === stream ? record : undefined;
}

export function traceRun(record: RunRecord, audience: Audience): TraceTurn["run"] {
  const { error, ...standing } = standingOf(record, audience === "operator");
  return { ...standing, error: error && { ...error, message: redactText(error.message), phrase: undefined } };
}
