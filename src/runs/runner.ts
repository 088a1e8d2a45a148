import type { Identity, Kernel, Watch } from "../core/kernel.ts";
import { refuse } from "../core/model/errors.ts";
import type { Principal } from "../core/model/principal.ts";
import { say } from "../core/model/text/phrase.ts";
import { requirePerson } from "./access.ts";
import { type Admitted, admit } from "./admission.ts";
import type { RunRequest } from "./api.ts";
import { checkAllowLists, type Definitions, mayRun } from "./definitions.ts";
import { advance, type Dispatch, embeddedDispatch, engineDispatch, sweepRuns } from "./dispatch.ts";
import type { Engine } from "./engine.ts";
import { Interrupted, type Lease } from "./lease.ts";
import { type RunRecord, readRun } from "./record.ts";
import { Watchers } from "./watchers.ts";
import { type PassObserver, Worker } from "./worker.ts";

export type Started = Admitted & { principal: Principal; isOperator: boolean };

/** Starts runs and sets them moving, on whichever engine the runtime has. */
export class Runner {
  readonly kernel: Kernel;
  readonly definitions: Definitions;
  readonly watchers: Watchers;
  readonly #engine: Engine | undefined;
  readonly #worker: Worker;
  readonly #dispatch: Dispatch;
  #background = true;

  constructor(kernel: Kernel, definitions: Definitions, engine: Engine | undefined) {
    this.kernel = kernel;
    this.definitions = definitions;
    this.watchers = new Watchers(kernel);
    this.#engine = engine;
    const readAwaited = engine ? undefined : this.#readAndDispatch;
    this.#worker = new Worker({ kernel, watchers: this.watchers, embedded: !engine, readAwaited }, definitions);
    this.#dispatch = engine ? engineDispatch(kernel, engine) : embeddedDispatch(kernel, this.#worker, definitions);
    // A process with no agents or workflows cannot know which engine the others use, so it leaves runs alone.
    if (engine || definitions.size > 0) sweepRuns(kernel, this.#worker, this.#dispatch);
    kernel.closing.addEventListener("abort", () => this.#worker.interruptAll());
  }

  async start(background: boolean): Promise<void> {
    const { kernel } = this;
    checkAllowLists(this.definitions, kernel.tools);
    this.#background = background;
    await this.#engine?.start(
      {
        advance: (runId, signal) => advance(kernel, this.#worker, runId, signal),
        report: (error) => kernel.report(error),
      },
      { background },
    );
  }

  async close(): Promise<void> {
    this.#worker.interruptAll();
    await this.#engine?.close();
  }

  observePasses(observe: PassObserver): () => void {
    this.#worker.observers.add(observe);
    return () => void this.#worker.observers.delete(observe);
  }

  /** Stores a run. If its caller stays with it, even a process with no background work runs it. */
  async admit(
    identity: Identity,
    name: string,
    request: RunRequest,
    caller: "waits" | "follows" | "leaves",
  ): Promise<Started> {
    const { kernel } = this;
    if (kernel.closing.aborted) throw refuse("UNAVAILABLE", say("closing"));
    const person = await requirePerson(kernel, identity);
    const { principal } = person;
    const definition = this.definitions.get(name);
    if (!definition || !mayRun(definition, principal)) {
      const offered = [...this.definitions].filter(([, each]) => mayRun(each, principal)).map(([known]) => known);
      const hint = offered.length > 0 ? ` There are: ${offered.join(", ")}.` : "";
      throw refuse("UNKNOWN_TOOL", `There is no agent or workflow called ${JSON.stringify(name)}.${hint}`);
    }
    const worksHere = !this.#engine && (caller !== "leaves" || this.#background);
    const take = (record: RunRecord): RunRecord => (worksHere ? this.#worker.leased(record) : record);
    const isOperator = kernel.access.hasOperatorRole(person);
    const applicant = { identity, principal, definition, request, isAwaited: caller === "waits" };
    return { principal, isOperator, ...(await admit(kernel, applicant, take)) };
  }

  /** Sets an admitted run moving. If this process works on it, resolves with the lease when that work is over. */
  async launch({ record, place, principal }: Started): Promise<Lease | undefined> {
    if (place === "repeat") return undefined;
    if (record.body.lease) return this.#worker.work(record, { principal, emptyLog: place === "first" });
    await Promise.all((record.body.behind ?? [record.id]).map((runId) => this.nudge(runId)));
    return undefined;
  }

  /** Acts at once on a run that has just been made due. If that fails, polling still finds it. */
  async nudge(runId: string): Promise<void> {
    try {
      await this.#worker.leaseOn(runId)?.look();
      if (this.#engine && !this.#background) await this.#dispatchIfDue(await readRun(this.kernel, runId));
      else this.kernel.poke();
    } catch (error) {
      if (!(error instanceof Interrupted)) this.kernel.report(error);
    }
  }

  /** Reads a run for a caller who waits for it. With no background work, that caller's polls keep it moving. */
  readonly drive = async (runId: string, watch: Watch): Promise<RunRecord | undefined> => {
    const record = await readRun(this.kernel, runId, watch);
    if (this.#background || !record) return record;
    const earlier = record.body.request ? (record.body.behind ?? []) : [];
    for (const id of earlier) await this.#readAndDispatch(id, watch);
    await this.#dispatchIfDue(record, watch);
    return record;
  };

  readonly #readAndDispatch = async (runId: string, watch: Watch): Promise<RunRecord | undefined> => {
    const record = await readRun(this.kernel, runId, watch);
    await this.#dispatchIfDue(record, watch);
    return record;
  };

  async #dispatchIfDue(record: RunRecord | undefined, watch?: Watch): Promise<void> {
    watch?.lookAt(record?.dueAt);
    if (record?.dueAt !== undefined && record.dueAt <= this.kernel.clock.now()) await this.#dispatch(record);
  }
}
