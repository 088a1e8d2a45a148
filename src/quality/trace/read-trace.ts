import type { Call } from "../../core/model/call.ts";
import { nameOf } from "../../core/model/digest.ts";
import type { JournalBodies } from "../../core/model/journal.ts";
import { ownerOf, streamOf } from "../../core/model/principal.ts";
import { isOpen } from "../../core/model/states.ts";
import type { Store } from "../../core/model/store.ts";
import { redactText } from "../../core/results/redact.ts";
import { isFinished, type RunRecord } from "../../runs/record.ts";
import { allCalls, type JournalEntry, journalOf, responsesIn, totalUsage } from "./conversation-log.ts";
import type { OfferedTool, Trace, TraceCall, TraceStep, TraceTurn } from "./trace.ts";
import { type Audience, iso, shorten, traceCall } from "./trace-call.ts";
import { locateRun, runOfTurn, traceRun } from "./trace-run.ts";

/** The id of a call, an approval or a run. Turn ids are the host's, so a turn is named with its conversation. */
export type TraceSubject = string | { principal: string; tenant?: string; conversation: string; turn?: string };

interface Scope extends Omit<Trace, "turns"> {
  /** Default: every turn of the conversation. */
  turnKeys?: ReadonlySet<string>;
}

interface TurnRecords {
  entries: JournalEntry[];
  calls: Call[];
  listing?: JournalBodies["tools"];
}

const longestMessage = 4000;

/**
 * Builds a trace from the ledger, or gives `undefined` if there is no such thing. A call gives its whole turn.
 * It checks no rights: compare `owner` with whoever asks. Only operators get internal causes and downstream replies.
 */
export async function readTrace(
  store: Store,
  subject: TraceSubject,
  options: { audience?: Audience } = {},
): Promise<Trace | undefined> {
  const scope = await locate(store, subject);
  if (!scope) return undefined;
  const { turnKeys, ...heading } = scope;
  const stream = streamOf(ownerOf({ id: scope.owner.principal, tenant: scope.owner.tenant }), scope.conversation);

  const turns: TraceTurn[] = [];
  const gathered = [...(await gather(store, stream, turnKeys))];
  // A run that has made no call may have left nothing in the journal.
  if (scope.runId && gathered.length === 0) gathered.push({ entries: [], calls: [] });
  for (const records of gathered) {
    const id = scope.runId ?? idOf(records);
    const run = await runOfTurn(store, stream, id);
    turns.push(await traceTurn(store, { ...records, id, run }, options.audience ?? "owner"));
  }
  turns.sort((left, right) => Date.parse(left.startedAt) - Date.parse(right.startedAt));
  return turns.length > 0 ? { ...heading, turns } : undefined;
}

async function locate(store: Store, subject: TraceSubject): Promise<Scope | undefined> {
  if (typeof subject !== "string") {
    const { principal, tenant, conversation, turn } = subject;
    const turnKeys = turn === undefined ? undefined : new Set([nameOf(turn)]);
    return { owner: { principal, tenant: tenant || undefined }, conversation, turnKeys };
  }
  if (!/^[\x21-\x7e]{1,200}$/.test(subject)) return undefined;
  const [call] = await store.calls([subject.replace(/^apr_/, "call_")]);
  if (!call) return locateRun(store, subject);
  return {
    owner: { principal: call.principal, tenant: call.tenant || undefined },
    conversation: call.conversation,
    callId: call.id,
    turnKeys: new Set([call.turnKey]),
  };
}

async function gather(store: Store, stream: string, turnKeys: Scope["turnKeys"]): Promise<Iterable<TurnRecords>> {
  const turns = new Map<string, TurnRecords>();
  const logs = new Set<string>();
  let listing: TurnRecords["listing"];
  const recordsOf = (turnKey: string): TurnRecords => {
    const records = turns.get(turnKey) ?? { entries: [], calls: [] };
    turns.set(turnKey, records);
    return records;
  };

  for await (const entry of journalOf(store, stream)) {
    if (entry.kind === "tools") listing = entry.body;
    if (!entry.turn || (turnKeys && !turnKeys.has(entry.turn))) continue;
    const records = recordsOf(entry.turn);
    records.entries.push(entry);
    if (entry.kind === "turn" && entry.body.log) logs.add(entry.body.log);
    // A list is journalled when it changes, so a turn may be using one from an earlier turn.
    if (entry.kind === "tools" || !records.entries.some(({ kind }) => kind === "tools")) records.listing = listing;
  }
  for (const log of logs) {
    for await (const entry of responsesIn(store, log)) turns.get(entry.turn ?? "")?.entries.push(entry);
  }
  for (const { entries } of turns.values()) entries.sort((left, right) => left.sequence - right.sequence);
  for (const turnKey of turnKeys ?? [undefined]) {
    for (const call of await allCalls(store, { stream, turnKey })) recordsOf(call.turnKey).calls.push(call);
  }
  return turns.values();
}

function idOf({ entries, calls }: TurnRecords): string {
  return calls[0]?.turn ?? entries.find(({ kind }) => kind === "turn")?.body.turn ?? entries[0]?.turn ?? "";
}

async function traceTurn(
  store: Store,
  records: TurnRecords & { id: string; run?: RunRecord },
  audience: Audience,
): Promise<TraceTurn> {
  const { id, entries, calls, run } = records;
  const traced = new Map<string, TraceCall[]>();
  for (const call of calls.toSorted((left, right) => left.position - right.position)) {
    const siblings = traced.get(call.response) ?? [];
    siblings.push(traceCall(call, await store.events(call.id), audience));
    traced.set(call.response, siblings);
  }

  const steps: TraceStep[] = [];
  let answer: string | undefined;
  for (const entry of entries) {
    if (entry.kind !== "response") continue;
    const { key, calls: proposed, ...response } = entry.body;
    const text = shown(response.text);
    steps.push({ at: iso(entry.at), response: { ...response, text }, calls: traced.get(key) ?? [] });
    traced.delete(key);
    answer = proposed === 0 ? text : undefined;
  }
  const byCode = [...traced.values()].sort(([left], [right]) => ((left?.id ?? "") < (right?.id ?? "") ? -1 : 1));
  for (const siblings of byCode) steps.push({ at: siblings[0]?.createdAt ?? "", calls: siblings });
  steps.sort((left, right) => Date.parse(left.at) - Date.parse(right.at));

  const openings = entries.flatMap((entry) => (entry.kind === "turn" ? [entry.body] : []));
  const prompts = new Set(openings.flatMap(({ prompt }) => prompt || []));
  // A workflow declares a text again when it hands it to an agent.
  const documents = new Map(
    openings.flatMap(({ untrusted = [] }) =>
      untrusted.map(({ source, text }) => [nameOf(source, text), source] as const),
    ),
  );
  const times = [
    ...(run ? [run.body.createdAt, run.closedAt ?? []].flat() : []),
    ...entries.map(({ at }) => at),
    ...calls.flatMap((call) => [call.createdAt, call.settledAt ?? []].flat()),
  ];
  const startedAt = times.reduce((left, right) => Math.min(left, right));
  return {
    id,
    startedAt: iso(startedAt),
    latencyMs: times.reduce((left, right) => Math.max(left, right)) - startedAt,
    prompt: prompts.size > 0 ? shown([...prompts].join("\n")) : undefined,
    untrusted: [...documents.values()].map(shown),
    offered: await offeredTools(store, records.listing),
    steps,
    usage: totalUsage(steps.map(({ response }) => response?.usage)),
    answer,
    run: run && traceRun(run, audience),
    state: stateOf(calls, answer, run),
  };
}

function shown(text: string): string {
  return shorten(redactText(text), longestMessage);
}

function stateOf(calls: readonly Call[], answer: string | undefined, run: RunRecord | undefined): TraceTurn["state"] {
  if (calls.some(({ state }) => state === "unknown")) return "unknown";
  if (calls.some(({ state }) => isOpen(state)) || (run && !isFinished(run))) return "waiting";
  return answer === undefined ? "settled" : "answered";
}

async function offeredTools(store: Store, listing: TurnRecords["listing"]): Promise<OfferedTool[]> {
  if (!listing) return [];
  const toolset = await store.record<{ tools: OfferedTool[] }>("toolset", listing.toolset);
  return [
    ...(toolset?.body.tools ?? []).map(({ name, variant }) => ({ name, variant })),
    ...listing.discovered.map((name) => ({ name, discovered: true as const })),
  ];
}
