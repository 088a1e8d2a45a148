import type { Kernel } from "../core/kernel.ts";
import type { Definitions } from "./definitions.ts";
import type { Engine, Progress } from "./engine.ts";
import { Interrupted } from "./lease.ts";
import { isFinished, type RunRecord, readRun, runKind } from "./record.ts";
import type { Worker } from "./worker.ts";

/** Runs that one process resumes at once. Those that its own callers start are not counted. */
const mostResumed = 256;
/** How long a due run is left for a process that has its definition. */
const definitionGraceMs = 2000;

/** A closing process gives a run back for this long, so as not to be handed it again at once. */
const handOverMs = 100;

/** Brings a run whose due time has passed to a worker. If that is this process's, `working` resolves when it is done. */
export type Dispatch = (record: RunRecord) => Promise<{ working: Promise<unknown> } | undefined>;

/** Dispatches due runs in the background. Each keeps its place until this process is done with it. */
export function sweepRuns(kernel: Kernel, worker: Worker, dispatch: Dispatch): void {
  kernel.onDue(runKind, async (record) => void (await (await dispatch(record as RunRecord))?.working), {
    places: mostResumed,
    isUnderWay: (runId) => worker.leaseOn(runId) !== undefined,
  });
}

async function moveDueTime(kernel: Kernel, record: RunRecord, dueAt: number | undefined): Promise<undefined> {
  await kernel.save([{ type: "record", record: { ...record, version: record.version + 1, dueAt } }]);
}

/** The embedded engine: whichever process first leases a due run works on it. */
export function embeddedDispatch(kernel: Kernel, worker: Worker, definitions: Definitions): Dispatch {
  return async (record) => {
    const own = worker.leaseOn(record.id);
    if (own) {
      await own.commit().catch((error) => {
        if (!(error instanceof Interrupted)) throw error;
      });
      return undefined;
    }
    const now = kernel.clock.now();
    const { lease, name } = record.body;
    if (isFinished(record)) return moveDueTime(kernel, record, undefined);
    // Its holder will see the new version, and look again before it parks.
    if (lease && lease.until > now) return moveDueTime(kernel, record, lease.until);
    if (!definitions.has(name) && now - (record.dueAt ?? 0) < definitionGraceMs) return undefined;

    if (kernel.closing.aborted) return undefined;
    const taken = await worker.take(record);
    return taken && { working: worker.work(taken).catch((error) => kernel.report(error)) };
  };
}

/** With another engine, a due time is an outbox: it is cleared only once the engine has the wake-up. */
export function engineDispatch(kernel: Kernel, engine: Engine): Dispatch {
  return async (record) => {
    if (!isFinished(record)) await engine.wake(record.id);
    return moveDueTime(kernel, record, undefined);
  };
}

/** `EngineHost.advance`. */
export async function advance(kernel: Kernel, worker: Worker, runId: string, signal: AbortSignal): Promise<Progress> {
  let taken: RunRecord | undefined;
  while (!taken) {
    signal.throwIfAborted();
    if (kernel.closing.aborted) return { sleepMs: handOverMs };
    const record = await readRun(kernel, runId);
    if (!record || isFinished(record)) return { finished: true };
    taken = await worker.take(record);
  }
  const working = worker.work(taken);
  const held = worker.leaseOn(runId);
  const interrupt = (): void => held?.interrupt();
  signal.addEventListener("abort", interrupt);
  const lease = await working.finally(() => signal.removeEventListener("abort", interrupt));
  if (isFinished(lease.record)) return { finished: true };
  if (lease.body.lease) return { sleepMs: 0 };
  return lease.wakeAt === undefined ? {} : { sleepMs: Math.max(0, Math.ceil(lease.wakeAt - kernel.clock.now())) };
}
