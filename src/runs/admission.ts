import type { Identity, Kernel } from "../core/kernel.ts";
import { digestOf, nameOf } from "../core/model/digest.ts";
import { refuse } from "../core/model/errors.ts";
import { ownerOf, type Principal, streamOf } from "../core/model/principal.ts";
import type { RecordWrite } from "../core/model/store.ts";
import { say } from "../core/model/text/phrase.ts";
import { toJson } from "../core/results/normalise.ts";
import { redactText } from "../core/results/redact.ts";
import { clip } from "../core/results/text.ts";
import type { RunRequest } from "./api.ts";
import type { Definition } from "./definitions.ts";
import {
  isFinished,
  keepConversation,
  noUsage,
  openAmong,
  type RunBody,
  type RunRecord,
  readRun,
  requestKind,
  runKind,
} from "./record.ts";
import { readRequest } from "./request.ts";

const longestQueue = 32;
const longestTitle = 120;

export interface Applicant {
  identity: Identity;
  principal: Principal;
  definition: Definition;
  request: RunRequest;
  /** Its caller is told nothing until the run has ended or waits. */
  isAwaited?: boolean;
}

export interface Admitted {
  record: RunRecord;
  /** "repeat": an earlier request with this id made it. "first": its log is known to be empty. */
  place: "repeat" | "first" | "later";
}

interface Queue extends Pick<RunBody, "skipped"> {
  writes: RecordWrite[];
  behind: string[];
  isFirst: boolean;
}

/** Stores a new run, due now. `take` may lease it in the same commit, if no earlier run is in its way. */
export async function admit(
  kernel: Kernel,
  applicant: Applicant,
  take: (record: RunRecord) => RunRecord,
): Promise<Admitted> {
  const draft = await draftRun(kernel, applicant);
  const { requestKey, kind } = draft.body;
  for (;;) {
    const earlier = requestKey && (await kernel.store.record<{ runId: string }>(requestKind, requestKey.id));
    if (earlier) return { record: await repeated(kernel, draft, earlier.body.runId), place: "repeat" };
    const queue: Queue = kind === "agent" ? await joinQueue(kernel, draft) : { writes: [], behind: [], isFirst: true };
    const { behind, writes } = queue;
    draft.body.skipped = queue.skipped;
    const record = { ...(behind.length > 0 ? queued(draft, behind) : take(draft)), version: 1 };
    // A purge between its reading the history and its first commit would take the record of what in it is untrusted.
    if (!queue.isFirst) writes.push(keepConversation(draft, draft.body.createdAt));
    if (requestKey) {
      const body = { runId: draft.id };
      writes.push({ type: "record", record: { kind: requestKind, id: requestKey.id, version: 1, body } });
    }
    // Only the model's request follows, unless a repeat of the request's id is answered from this record.
    const flushLater = applicant.isAwaited && kind === "agent" && record.body.lease !== undefined && !requestKey;
    if (await kernel.save([...writes, { type: "record", record }], { flushLater })) {
      return { record, place: queue.isFirst ? "first" : "later" };
    }
  }
}

async function draftRun(kernel: Kernel, { identity, principal, definition, request }: Applicant): Promise<RunRecord> {
  const stored = await readRequest(definition, request, { principal, client: identity.client }, kernel.limits);
  const id = kernel.newId("run");
  const owner = ownerOf(principal);
  const { kind } = definition;
  const { name } = definition.source;
  const conversation = request.conversation ?? id;
  const createdAt = kernel.clock.now();
  const body: RunBody = {
    kind,
    name,
    identity,
    conversation,
    context: request.context === undefined ? undefined : [request.context].flat(),
    // Cut first, a secret might no longer be recognised.
    title: stored.prompt && clip(redactText(clip(stored.prompt, 20 * longestTitle)), longestTitle),
    createdAt,
    request: stored,
    // A history sorts beside its conversation's journal, so that one commit touches one page of the index for both.
    log: kind === "agent" ? `${streamOf(owner, conversation)}_${nameOf(name)}` : id,
    usage: noUsage,
    waitingFor: [],
  };
  if (request.id !== undefined) {
    // Not the validated input: a schema's defaults may differ from one request to the next.
    const fileIds = stored.attachments?.map(({ id }) => id) ?? [];
    const digest = digestOf([name, stored.prompt ?? null, toJson(request.input), ...fileIds]);
    const surroundings = nameOf(JSON.stringify([stored.untrusted ?? [], body.context?.toSorted() ?? []]));
    body.requestKey = { id: nameOf(owner, request.conversation, request.id), digest, surroundings };
  }
  return {
    kind: runKind,
    id,
    version: 0,
    owner,
    tenant: principal.tenant ?? "",
    state: "running",
    dueAt: createdAt,
    body,
  };
}

async function repeated(kernel: Kernel, draft: RunRecord, runId: string): Promise<RunRecord> {
  const record = await readRun(kernel, runId);
  if (!record) throw refuse("CONFLICT", "This request id was used for a run that is no longer kept.");
  const given = draft.body.requestKey;
  const { digest, surroundings = given?.surroundings } = record.body.requestKey ?? {};
  if (digest === given?.digest && surroundings === given?.surroundings) return record;
  throw refuse("CONFLICT", "This request id was used for a different request.");
}

function queued(draft: RunRecord, behind: string[]): RunRecord {
  const waitingFor = behind.map((runId) => ({ type: "run" as const, runId }));
  return { ...draft, dueAt: undefined, body: { ...draft.body, behind, waitingFor } };
}

/**
 * A claim names the last run in the conversation, and taking it over puts concurrent messages in order. Each open run
 * is told of the new one, so that it stops waiting and wakes it when it ends.
 */
async function joinQueue(kernel: Kernel, { id, body }: RunRecord): Promise<Queue> {
  const name = nameOf("last run", body.log);
  const previous = (await kernel.store.claims([name]))[0]?.callId;
  const claim: RecordWrite = { type: "claim", name, callId: id, previous };
  if (previous === undefined) return { writes: [claim], behind: [], isFirst: true };

  const last = await readRun(kernel, previous);
  const open = await openAmong(kernel, last?.body.behind ?? []);
  if (last && !isFinished(last)) open.push(last);
  if (open.length >= longestQueue) {
    throw refuse("RATE_LIMITED", say("too_many_messages", { count: longestQueue }));
  }
  const dueAt = kernel.clock.now();
  const told = open.map((record): RecordWrite => {
    const ahead = [...(record.body.ahead ?? []), id];
    return {
      type: "record",
      record: { ...record, version: record.version + 1, dueAt, body: { ...record.body, ahead } },
    };
  });
  return {
    writes: [claim, ...told],
    behind: open.map((record) => record.id),
    isFirst: false,
    skipped: last?.body.skipped,
  };
}
