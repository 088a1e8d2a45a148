import type { Gate, Identity, Kernel } from "../core/kernel.ts";
import type { Decision } from "../core/model/api.ts";
import { type ClientSpan, isWithin } from "../core/model/client-span.ts";
import { nameOf } from "../core/model/digest.ts";
import { isRefusal, refuse } from "../core/model/errors.ts";
import { say } from "../core/model/text/phrase.ts";
import { clip } from "../core/results/text.ts";
import { noSuchRun, type VisibleRun, visibleRun } from "./access.ts";
import type { ReadEventsOptions, Run, RunActor, RunEvent, RunFilter, Runnable, RunRequest, RunSummary } from "./api.ts";
import { callsOf, withdraw } from "./calls.ts";
import { describeRunnable, mayRun } from "./definitions.ts";
import { readEvents } from "./events.ts";
import { readLog } from "./log.ts";
import { amendRun, isFinished, type RunRecord, runKind } from "./record.ts";
import type { Runner } from "./runner.ts";
import { isLabel, storable } from "./values.ts";
import { describeRun, summarise } from "./views.ts";

const mostEvents = 1000;
const longestReason = 500;

/** `RunActor`, for one identity. */
export function runActor(runner: Runner, identity: Identity, gate: Gate): RunActor {
  const { kernel } = runner;
  return {
    run: (name, request = {}) => gate(() => run(runner, identity, name, request)),
    startRun: (name, request = {}) => gate(() => startRun(runner, identity, name, request)),
    stream: (name, request = {}) => gated(kernel, gate, stream(runner, identity, name, request)),
    runEvents: (runId, options = {}) => gated(kernel, gate, runEvents(runner, identity, runId, options)),
    getRun: (runId) => gate(() => getRun(kernel, identity, runId)),
    waitForRun: (runId, options = {}) => gate(() => waitForRun(runner, identity, runId, options)),
    runs: (filter = {}) => gate(() => listRuns(kernel, identity, filter)),
    cancelRun: (runId, why) => gate(() => decide(runId, () => cancelRun(runner, identity, runId, why?.reason))),
    sendEvent: (runId, event) => gate(() => decide(runId, () => sendEvent(runner, identity, runId, event))),
    runnables: () => gate(() => runnables(runner, identity)),
  };
}

/** Each read is a use of its own, so that closing the runtime ends the events and never waits for a slow reader. */
async function* gated(kernel: Kernel, gate: Gate, events: AsyncGenerator<RunEvent>): AsyncGenerator<RunEvent> {
  try {
    do {
      const next = await gate(() => events.next());
      if (next.done) return;
      yield next.value;
    } while (!kernel.closing.aborted);
  } finally {
    await events.return(undefined);
  }
}

async function run(
  runner: Runner,
  identity: Identity,
  name: string,
  request: RunRequest & { signal?: AbortSignal },
): Promise<Run> {
  const { kernel } = runner;
  const signal = request?.signal;
  const started = await runner.admit(identity, name, request, "waits");
  const { id } = started.record;
  const cancel = (): void => {
    cancelRun(runner, identity, id, undefined).catch((error) => isRefusal(error) || kernel.report(error));
  };
  signal?.addEventListener("abort", cancel);
  try {
    if (signal?.aborted) cancel();
    const lease = await runner.launch(started);
    const rights = { isOperator: started.isOperator, isOwner: true };
    const known = lease?.record ?? started.record;
    if (known.state !== "running" || kernel.closing.aborted) {
      return await describeRun(kernel, { ...rights, record: known }, lease?.seen);
    }
    const isAtRest = ({ state }: RunRecord): boolean => state !== "running";
    const record = await runner.watchers.until(id, isAtRest, { read: runner.drive });
    return await describeRun(kernel, { ...rights, record });
  } finally {
    signal?.removeEventListener("abort", cancel);
  }
}

async function startRun(runner: Runner, identity: Identity, name: string, request: RunRequest): Promise<RunSummary> {
  const { kernel } = runner;
  const started = await runner.admit(identity, name, request, "leaves");
  runner.launch(started).catch((error) => kernel.report(error));
  return summarise(kernel, started.record, started.isOperator);
}

async function* stream(
  runner: Runner,
  identity: Identity,
  name: string,
  request: RunRequest & ReadEventsOptions,
): AsyncGenerator<RunEvent> {
  const started = await runner.admit(identity, name, request, "follows");
  const { follow, signal } = request;
  yield* runEvents(runner, identity, started.record.id, { follow, signal }, () => {
    runner.launch(started).catch((error) => runner.kernel.report(error));
  });
}

/** `launch` is called once the watch is in place, so that the reader misses no delta. */
async function* runEvents(
  runner: Runner,
  identity: Identity,
  runId: string,
  options: ReadEventsOptions & { after?: string },
  launch?: () => void,
): AsyncGenerator<RunEvent> {
  const { kernel } = runner;
  const watch = runner.watchers.reader(runId);
  const look = async (): Promise<VisibleRun> => {
    if (launch) await runner.drive(runId, watch.changes);
    const visible = await requireRun(kernel, identity, runId);
    // `drive` must hear of any change since its own read, which may have made the run due.
    if (!launch) watch.changes.saw(runKind, runId, visible.record);
    return visible;
  };
  try {
    launch?.();
    yield* readEvents({ kernel, watch, look }, runId, options);
  } finally {
    watch.close();
  }
}

async function requireRun(kernel: Kernel, identity: Identity, runId: string): Promise<VisibleRun> {
  const visible = await visibleRun(kernel, identity, runId);
  if (!visible) throw refuse("FORBIDDEN", noSuchRun);
  return visible;
}

async function getRun(kernel: Kernel, identity: Identity, runId: string): Promise<Run | undefined> {
  const visible = await visibleRun(kernel, identity, runId);
  return visible && describeRun(kernel, visible);
}

async function waitForRun(
  { kernel, watchers }: Runner,
  identity: Identity,
  runId: string,
  { timeoutMs = 30_000, signal }: { timeoutMs?: number; signal?: AbortSignal },
): Promise<Run> {
  if (!(timeoutMs >= 0)) throw refuse("INVALID_ARGUMENT", "timeoutMs must be a number of milliseconds.");
  const visible = await requireRun(kernel, identity, runId);
  return describeRun(kernel, { ...visible, record: await watchers.until(runId, isFinished, { timeoutMs, signal }) });
}

async function listRuns(kernel: Kernel, identity: Identity, filter: RunFilter): Promise<RunSummary[]> {
  const { status: state, limit = 50 } = filter;
  if (!Number.isInteger(limit) || limit < 1) throw refuse("INVALID_ARGUMENT", "limit must be a whole number above 0.");
  const person = await kernel.access.personOf(identity);
  if (!person) return [];
  const isOperator = kernel.access.hasOperatorRole(person);
  const scope = kernel.access.scopeOf(person);
  const fields = (["kind", "name", "conversation"] as const).filter((field) => filter[field] !== undefined);
  const wanted = Math.min(limit, 1000);
  const query = { kind: runKind, ...scope, state, order: "newest", limit: fields.length > 0 ? 1000 : wanted } as const;
  const found: RunRecord[] = [];
  for (let cursor = filter.cursor; found.length < wanted; ) {
    const page = (await kernel.store.findRecords({ ...query, cursor })) as RunRecord[];
    found.push(...page.filter(({ body }) => fields.every((field) => body[field] === filter[field])));
    if (page.length < query.limit) break;
    cursor = page.at(-1)?.id;
  }
  return Promise.all(found.slice(0, wanted).map((record) => summarise(kernel, record, isOperator)));
}

async function decide(runId: string, act: () => Promise<void>): Promise<Decision> {
  try {
    await act();
    return { accepted: true };
  } catch (error) {
    if (!isRefusal(error)) throw error;
    const { code, message, retryable } = error;
    return { accepted: false, error: { code, message, retryable, traceId: runId } };
  }
}

async function cancelRun(runner: Runner, identity: Identity, runId: string, why: string | undefined): Promise<void> {
  const { record } = await requireRun(runner.kernel, identity, runId);
  const cancel = { by: identity.delegate ?? identity.id, reason: why && clip(String(why), longestReason) };
  if (!(await stopRun(runner, record, cancel))) throw refuse("CONFLICT", say("run_ended"));
}

/** Cancels every open run that was started with this API key or OAuth client. */
export async function cancelRunsOf(runner: Runner, span: ClientSpan, reason: string): Promise<void> {
  const query = { kind: runKind, open: true, limit: 200 } as const;
  for (let cursor: string | undefined; ; ) {
    const page = (await runner.kernel.store.findRecords({ ...query, cursor })) as RunRecord[];
    for (const record of page) {
      if (record.body.identity.client === span.client && isWithin(span, record.body.createdAt) && !record.body.cancel)
        await stopRun(runner, record, { by: "an operator", reason });
    }
    cursor = page[query.limit - 1]?.id;
    if (!cursor) return;
  }
}

async function stopRun(runner: Runner, record: RunRecord, cancel: RunRecord["body"]["cancel"]): Promise<boolean> {
  const { kernel } = runner;
  const runId = record.id;
  const accepted = await amendRun(kernel, runId, (body) =>
    body.ending ? undefined : { cancel: body.cancel ?? cancel },
  );
  if (!accepted) return false;
  await runner.nudge(runId);
  // Not left to the worker: once this resolves, an approval must come too late.
  await withdraw(kernel, record, await callsOf(kernel, record), "The run was cancelled.");
  return true;
}

async function sendEvent(
  runner: Runner,
  identity: Identity,
  runId: string,
  event: Parameters<RunActor["sendEvent"]>[1],
): Promise<void> {
  const { kernel } = runner;
  const { owner, body } = (await requireRun(kernel, identity, runId)).record;
  if (body.kind !== "workflow") throw refuse("INVALID_ARGUMENT", "Only a workflow takes events.");
  if (!isLabel(event?.name) || !isLabel(event.id ?? "none")) {
    throw refuse("INVALID_ARGUMENT", "An event's name, and its id if it has one, must be 1 to 200 characters.");
  }
  const payload = storable("The event's payload", event.payload, kernel.limits.argumentBytes) ?? null;
  const key = event.id === undefined ? undefined : nameOf("event", event.id);
  if (key && (await readLog(kernel, body.log, { kinds: ["event"] })).some((entry) => entry.key === key)) return;
  if ((body.events ?? 0) >= mostEvents) throw refuse("CONFLICT", `A run takes at most ${mostEvents} events.`);
  const place = { stream: body.log, kind: "event", key, owner, turn: runId, at: kernel.clock.now() };
  const entry = { ...place, body: { name: event.name, payload } };
  const count = ({ ending, events = 0 }: RunRecord["body"]) => (ending ? undefined : { events: events + 1 });
  if (!(await amendRun(kernel, runId, count, [{ type: "append", entry }]))) {
    throw refuse("CONFLICT", say("run_takes_no_events"));
  }
  await runner.nudge(runId);
}

async function runnables({ kernel, definitions }: Runner, identity: Identity): Promise<Runnable[]> {
  const principal = (await kernel.access.personOf(identity))?.principal;
  return [...definitions.values()].filter((each) => principal && mayRun(each, principal)).map(describeRunnable);
}
