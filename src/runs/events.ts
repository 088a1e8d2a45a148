import type { Kernel, Watch } from "../core/kernel.ts";
import { isRefusal, refuse } from "../core/model/errors.ts";
import type { Json } from "../core/model/json.ts";
import type { Outcome } from "../core/model/outcome.ts";
import { redact } from "../core/results/redact.ts";
import { parseArguments } from "../core/tools/arguments.ts";
import { shownTo, type VisibleRun } from "./access.ts";
import type { ReadEventsOptions, Run, RunEvent, RunStep } from "./api.ts";
import { type LogEntry, readLog } from "./log.ts";
import { withTexts } from "./opening.ts";
import { withOutputs } from "./outputs.ts";
import { isFinished, type RunRecord } from "./record.ts";
import { applyToSteps, describeRun } from "./views.ts";
import type { RunReader } from "./watchers.ts";

type Unplaced<Event = RunEvent> = Event extends unknown ? Omit<Event, "runId" | "cursor"> : never;

/** Turns a run's entries into events. The same log always gives the same events, so a count of them is a cursor. */
class Narrator {
  readonly #kernel: Kernel;
  readonly #steps = new Map<string, RunStep>();
  /** What has been said of each call, so that a second look at a response repeats nothing. */
  #told: string[] = [];

  constructor(kernel: Kernel) {
    this.#kernel = kernel;
  }

  *tell(entry: LogEntry, visible: VisibleRun): Generator<Unplaced> {
    if (entry.kind === "answer") {
      const { text, proposals } = entry.body.reading;
      this.#told = [];
      if (text) yield { type: "text", text: shownTo(visible, text) };
      for (const { id, name, arguments: raw } of proposals) {
        const tool = this.#kernel.tools.get(name)?.definition.name ?? name;
        const parsed = parseArguments(raw, {}, this.#kernel.limits);
        yield {
          type: "call",
          id,
          tool,
          arguments: isRefusal(parsed)
            ? {}
            : redact(parsed as Json, { rules: this.#kernel.tools.get(name)?.definition.secrets }),
        };
      }
    } else if (entry.kind === "open" || entry.kind === "results") {
      for (const [position, outcome] of entry.body.outcomes.entries()) {
        const state = outcome.status === "held" ? outcome.approval.id : outcome.status;
        if (this.#told[position] !== state) yield outcomeEvent(entry.body.ids[position] ?? "", outcome);
        this.#told[position] = state;
      }
    } else if (entry.kind === "step" || entry.kind === "parked" || entry.kind === "done") {
      yield* this.#tellStep(entry, visible);
    }
  }

  *#tellStep(entry: LogEntry<"step" | "parked" | "done">, visible: VisibleRun): Generator<Unplaced> {
    const step = applyToSteps(this.#steps, entry, visible);
    if (!step) return;
    yield { type: "step", step };
    if (entry.kind === "step") {
      const { tool, kind, arguments: given } = entry.body;
      if (tool && kind === "call") yield { type: "call", id: step.name, tool, arguments: shownTo(visible, given) };
    } else if (entry.body.outcome && step.kind === "call") {
      const { outcome } = entry.body;
      yield outcomeEvent(step.name, outcome.status === "succeeded" ? { ...outcome, output: step.output } : outcome);
    }
  }
}

function outcomeEvent(id: string, outcome: Outcome): Unplaced {
  return outcome.status === "held" ? { type: "approval", id, outcome } : { type: "result", id, outcome };
}

export interface EventSource {
  kernel: Kernel;
  watch: RunReader;
  /** Reads the run afresh, tells `watch` what it saw, and checks that the reader may still see it. */
  look(): Promise<VisibleRun>;
}

export async function* readEvents(
  { kernel, watch, look }: EventSource,
  runId: string,
  { after = "0", follow, signal }: ReadEventsOptions & { after?: string },
): AsyncGenerator<RunEvent> {
  if (!/^\d{1,15}$/.test(after)) throw refuse("INVALID_ARGUMENT", "after must be the cursor of an event of this run.");
  const seen = Number(after);
  const narrator = new Narrator(kernel);
  let count = 0;
  let isOwner = false;
  let afterSequence: number | undefined;
  let lastWait: string | undefined;
  const placed = (event: Unplaced): RunEvent => ({ ...event, runId, cursor: String(Math.max(count, seen)) });
  const stored = (event: Unplaced): RunEvent[] => (++count > seen ? [placed(event)] : []);
  // A secret cannot be found in pieces, so anyone else gets only the whole text.
  const live = (response: string | undefined): RunEvent[] =>
    watch.takeLive(response).flatMap((piece) => (isOwner ? placed(piece) : []));

  while (!signal?.aborted) {
    // What came before these deltas was committed before they were published, so the reads below include it.
    const writing = watch.live.at(-1)?.response;
    if (watch.stale) {
      watch.stale = false;
      const visible = await look();
      const { record } = visible;
      isOwner = visible.isOwner;
      const { kind, name, conversation, log, logStart, request } = record.body;
      afterSequence ??= logStart;
      const all = afterSequence === undefined ? [] : await readLog(kernel, log, { afterSequence });
      afterSequence = all.at(-1)?.sequence ?? afterSequence;
      const entries = await withOutputs(
        kernel,
        all.filter(({ turn }) => turn === runId),
      );
      if (count === 0) {
        const first = entries.find((entry) => entry.kind === "prompt" || entry.kind === "begun");
        const [logged] = first ? await withTexts(kernel, record, [first.body]) : [];
        const { prompt, attachments: given } = request ?? logged ?? first?.body ?? {};
        const attachments = given?.map(({ data: _content, ...info }) => info);
        yield* stored({
          type: "started",
          kind,
          name,
          conversation,
          prompt: shownTo(visible, prompt),
          attachments,
        });
      }
      for (const entry of entries) {
        if (entry.kind === "answer") yield* live(entry.body.response);
        for (const event of narrator.tell(entry, visible)) yield* stored(event);
      }
      if (isFinished(record)) return yield placed({ type: "finished", run: await describeRun(kernel, visible) });
      const wait = record.state === "waiting" ? JSON.stringify(record.body.waitingFor) : lastWait;
      if (wait !== lastWait) await watchAwaitedCalls(kernel, watch.changes, record);
      const run = wait === lastWait ? undefined : await describeRun(kernel, visible);
      if (run && !isAboutToResume(kernel, record, run)) {
        lastWait = wait;
        yield placed({ type: "waiting", run });
        if (!follow) return;
      }
    }
    yield* live(writing);
    await watch.next(signal);
    if (kernel.closing.aborted) return;
  }
}

/** Whether a wait is told depends on its calls, which move without their run. */
async function watchAwaitedCalls({ store }: Kernel, watch: Watch, { body }: RunRecord): Promise<void> {
  let ids = body.waitingFor.flatMap((wait) => ("callId" in wait && wait.callId) || []);
  while (ids.length > 0) {
    const calls = await store.calls(ids);
    for (const call of calls) watch.saw("call", call.id, call);
    ids = calls.flatMap(({ repeatOf, replacedBy }) => repeatOf ?? replacedBy ?? []);
  }
}

/** A reader who comes back just after a decision or an event wants what follows it, not the wait that it ended. */
function isAboutToResume({ clock }: Kernel, { dueAt, body }: RunRecord, { waitingFor }: Run): boolean {
  if (dueAt !== undefined && dueAt <= clock.now()) return true;
  return body.waitingFor.some(({ type }) => type === "approval") && waitingFor.every(({ type }) => type === "call");
}
