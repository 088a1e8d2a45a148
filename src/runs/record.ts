import type { Identity, Kernel, Watch } from "../core/kernel.ts";
import type { Alteration } from "../core/model/alteration.ts";
import type { Usage } from "../core/model/codec.ts";
import type { FileInfo } from "../core/model/file.ts";
import type { JournalBodies, UntrustedText } from "../core/model/journal.ts";
import type { Json } from "../core/model/json.ts";
import { streamOf } from "../core/model/principal.ts";
import type { RecordWrite, StoredRecord } from "../core/model/store.ts";
import type { Told } from "../core/model/text/reader.ts";
import type { RunError, RunKind, RunReason, RunStatus, RunSummary, RunWait } from "./api.ts";

export const runKind = "run";
/** Leads from the host's id for a request to its run. It has no owner, so that it still stops a repeat after an erasure. */
export const requestKind = "run-request";

export interface StoredRequest {
  prompt?: string;
  input?: Json;
  /** It also describes each attachment, which is how those taint the conversation. */
  untrusted?: UntrustedText[];
  /** An agent's log keeps the content in its messages, and leaves `data` empty here. */
  attachments?: (FileInfo & { data: string })[];
}

export interface Ending {
  status: "completed" | "stopped" | "failed";
  reason: RunReason;
  error?: RunError;
  output?: Json;
  altered?: Alteration[];
  /** Where `altered`, the output as the code returned it, encrypted. */
  sealedOutput?: string;
}

/** The beginning of an agent's log, which a compaction has replaced, so that a pass need not read it. */
export interface Skipped {
  lastSequence: number;
  /** How many of the history's parts it holds. */
  parts: number;
  toldOfOpenCalls: boolean;
}

/** It is rewritten at each step, so nothing in it grows with the run: that goes in the log. */
export interface RunBody {
  kind: RunKind;
  /** Its code was given secrets or masked values, which its views must hide. */
  hasOriginals?: true;
  name: string;
  identity: Identity;
  conversation: string;
  context?: string[];
  title?: string;
  createdAt: number;
  /** Until the run begins, when it moves to the log. */
  request?: StoredRequest;
  /** `surroundings` covers the documents and contexts, which format 1 did not. */
  requestKey?: { id: string; digest: string; surroundings?: string };
  /** The stream of its entries, and the last sequence there before it began. An agent's runs share one. */
  log: string;
  logStart?: number;
  /** Each of an agent's runs takes it over from the one before. */
  skipped?: Skipped;
  usage: Usage;
  waitingFor: RunWait[];
  /** Whoever works on it. Every commit of theirs is conditional on still being named here. */
  lease?: { holder: string; until: number };
  /** Passes in a row that ended in an unexpected error. */
  faults?: number;
  /** Since when no process that took it has had its agent or workflow. */
  missingSince?: number;

  /** Earlier runs in the conversation that were open when it came, and later ones to wake when it finishes. */
  behind?: string[];
  ahead?: string[];
  cancel?: { by: string; reason?: string };
  events?: number;

  /** For a workflow started as a tool: the call that it must settle. */
  callId?: string;
  /** A workflow has it before it finishes, while it withdraws and compensates. */
  ending?: Ending;
  compensation?: RunSummary["compensation"];
}

export interface RunRecord extends StoredRecord<RunBody> {
  owner: string;
  state: RunStatus;
}

export function stopped(reason: RunReason, told: Required<Told>): Ending {
  const code = reason === "time_limit" ? "TIMEOUT" : "CANCELLED";
  return { status: "stopped", reason, error: { code, ...told } };
}

export function isFinished(record: RunRecord): boolean {
  return record.closedAt !== undefined;
}

export async function readRun(kernel: Kernel, runId: string, watch?: Watch): Promise<RunRecord | undefined> {
  const record = await kernel.store.record<RunBody>(runKind, runId);
  watch?.saw(runKind, runId, record);
  return record as RunRecord | undefined;
}

export async function openAmong(kernel: Kernel, runIds: readonly string[]): Promise<RunRecord[]> {
  const records = await Promise.all(runIds.map((runId) => readRun(kernel, runId)));
  return records.filter((record): record is RunRecord => record !== undefined && !isFinished(record));
}

export function journalStreamOf({ owner, body }: RunRecord): string {
  return streamOf(owner, body.conversation);
}

/** Keeps the run's conversation from retention as from `at`. A purge that has already judged it idle then conflicts. */
export function keepConversation(run: RunRecord, at: number): RecordWrite {
  const body: JournalBodies["active"] = { runId: run.id };
  return { type: "append", entry: { stream: journalStreamOf(run), kind: "active", owner: run.owner, at, body } };
}

export function wakeRun(runId: string, at: number): RecordWrite {
  return { type: "wake", waker: { kind: runKind, id: runId }, at };
}

/** Changes an open run from outside and makes it due. Resolves false if it has finished, or `amend` gives nothing. */
export async function amendRun(
  kernel: Kernel,
  runId: string,
  amend: (body: RunBody) => Partial<RunBody> | undefined,
  writes: readonly RecordWrite[] = [],
): Promise<boolean> {
  for (;;) {
    const record = await readRun(kernel, runId);
    const change = record && !isFinished(record) && amend(record.body);
    if (!change) return false;
    const body = { ...record.body, ...change };
    const next = { ...record, version: record.version + 1, dueAt: kernel.clock.now(), body };
    if (await kernel.save([{ type: "record", record: next }, ...writes])) return true;
  }
}

export function addUsage(total: Usage, more: Usage | undefined): Usage {
  if (!more) return total;
  const sum: Usage = {
    inputTokens: total.inputTokens + more.inputTokens,
    outputTokens: total.outputTokens + more.outputTokens,
  };
  for (const field of ["cachedInputTokens", "cacheWriteTokens", "cost"] as const) {
    if (field in total || more[field] !== undefined) sum[field] = (total[field] ?? 0) + (more[field] ?? 0);
  }
  return sum;
}

export const noUsage: Usage = Object.freeze({ inputTokens: 0, outputTokens: 0 });

export function isoTime(at: number): string {
  return new Date(at).toISOString();
}
