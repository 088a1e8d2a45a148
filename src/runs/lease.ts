import type { Kernel, Watch } from "../core/kernel.ts";
import type { Usage } from "../core/model/codec.ts";
import { StoreError } from "../core/model/errors.ts";
import type { LoggedResponse } from "../core/model/journal.ts";
import type { Outcome } from "../core/model/outcome.ts";
import type { CommitOptions, RecordWrite } from "../core/model/store.ts";
import { say } from "../core/model/text/phrase.ts";
import type { RunWait } from "./api.ts";
import type { LogBodies, LogKind } from "./log.ts";
import {
  addUsage,
  type Ending,
  keepConversation,
  type RunBody,
  type RunRecord,
  readRun,
  requestKind,
  runKind,
  stopped,
  wakeRun,
} from "./record.ts";
import type { Watchers } from "./watchers.ts";

/** This worker must let go of the run: another has it, or the process is closing. */
export class Interrupted extends Error {
  override readonly name = "Interrupted";
}

export interface Parking {
  waitingFor: RunWait[];
  wakeAt?: number;
}

/** An agent's last words, and its outcomes if one pass saw them all. */
export interface Seen {
  text: string;
  outcomes?: Outcome[];
}

/** How a pass over a run ends. */
export type Verdict = Parking | Ending;

export interface LeaseSetting {
  kernel: Kernel;
  watchers: Watchers;
  /** Whether due times in the store bring the run back, as they do unless an engine was given. */
  embedded: boolean;
  /** Reads a run that another waits for, and works on it if it is due. The one that waits lends it its place. */
  readAwaited?(runId: string, watch: Watch): Promise<RunRecord | undefined>;
}

/** Staged writes wait this long for a commit to ride with. */
const stagingMs = 20;
/** How often a worker looks for a cancellation from another process. */
const lookMs = 1000;

/** Names a new holder in a run's record. */
export function leased({ kernel, embedded }: LeaseSetting, record: RunRecord): RunRecord {
  const lease = { holder: kernel.newId("lease"), until: kernel.clock.now() + kernel.leaseMs };
  return {
    ...record,
    version: record.version + 1,
    state: "running",
    dueAt: embedded ? lease.until : undefined,
    body: { ...record.body, lease, waitingFor: [] },
  };
}

/**
 * One worker's hold on a run. Every write goes with a conditional write of the run's record, so a worker that has
 * lost the run can add nothing to its history.
 */
export class Lease {
  record: RunRecord;
  /** Someone else wrote to the record during this pass, so what the pass saw may be out of date. */
  woken = false;
  /** Called when that happens, or when the run is halted or interrupted. */
  onChange: (() => void) | undefined;
  /** Why work must stop, if it must. After "cancelled" the run still tidies up. */
  halt: "cancelled" | "interrupted" | undefined;
  /** What the last pass knows of the run, which need not be read back. */
  seen: Seen | undefined;
  /** When the parked run is next to be looked at. */
  wakeAt: number | undefined;
  readonly kernel: Kernel;
  readonly watchers: Watchers;
  readonly readAwaited: LeaseSetting["readAwaited"];
  readonly #embedded: boolean;
  readonly #holder: string | undefined;
  #change: Partial<RunBody> = {};
  #writes: RecordWrite[] = [];
  #usage: Usage;
  #last: Promise<unknown> = Promise.resolve();
  #cancelFlush: (() => void) | undefined;
  #cancelLook: (() => void) | undefined;
  #companion: Promise<unknown> | undefined;
  #dropped = false;

  constructor({ kernel, watchers, embedded, readAwaited }: LeaseSetting, record: RunRecord) {
    this.kernel = kernel;
    this.watchers = watchers;
    this.readAwaited = readAwaited;
    this.record = record;
    this.#embedded = embedded;
    this.#holder = record.body.lease?.holder;
    this.#usage = record.body.usage;
    if (record.body.cancel) this.halt = "cancelled";
    this.#lookLater();
  }

  get id(): string {
    return this.record.id;
  }

  get body(): RunBody {
    return this.record.body;
  }

  get isDropped(): boolean {
    return this.#dropped;
  }

  cancellation(): Ending {
    const { by = "", reason } = this.body.cancel ?? {};
    return stopped("cancelled", say("run_cancelled", { by, reason }));
  }

  /** Stages an entry for the next commit. */
  append<Kind extends LogKind>(
    stream: string,
    kind: Kind,
    body: LogBodies[Kind],
    { key, standsFor }: { key?: string; standsFor?: LoggedResponse } = {},
  ): void {
    const { owner, id: turn } = this.record;
    const entry = { stream, kind, key, owner, turn, at: this.kernel.clock.now(), body };
    this.write({ type: "append", entry, standsFor });
  }

  write(write: RecordWrite): void {
    this.#writes.push(write);
  }

  /** Stages a change to the record for the next commit. */
  change(change: Partial<RunBody>): void {
    Object.assign(this.#change, change);
  }

  /** Work that commits by itself, at the same time as the next commit here. Readers are told once both have landed. */
  beside(work: Promise<unknown>): void {
    this.#companion = work.catch((error) => this.kernel.report(error));
  }

  spend(usage: Usage | undefined): void {
    this.#usage = addUsage(this.#usage, usage);
  }

  /** Commits what is staged. Throws `Interrupted` if the run is no longer ours. */
  async commit(options?: CommitOptions): Promise<void> {
    await this.#commit((record) => this.#renewed(record), options);
  }

  /** For writes that a crash may lose: they ride with the next commit, unless that is slow to come. */
  commitSoon(): void {
    if (this.#dropped) return;
    this.#cancelFlush ??= this.kernel.clock.after(stagingMs, () => this.#inBackground(this.commit()));
  }

  /** Lets go until a wake-up or `wakeAt`. If it was woken meanwhile, resolves false and keeps the lease. */
  async park({ waitingFor, wakeAt }: Parking, despiteWaking = false): Promise<boolean> {
    this.wakeAt = wakeAt;
    await this.#commit((record) => {
      if (this.woken && !despiteWaking) return this.#renewed(record);
      const waits = waitingFor.some(({ type }) => type !== "run");
      const body = { ...record.body, lease: undefined, waitingFor };
      return { ...record, state: waits ? "waiting" : "running", dueAt: this.#embedded ? wakeAt : undefined, body };
    });
    return this.body.lease === undefined;
  }

  async finish(ending: Ending): Promise<void> {
    // A run is shown with its prompt and its last words for as long as it is kept, however long it waited before its end.
    const { kind, title } = this.body;
    const needsKeeping = kind === "agent" ? this.#writes.length === 0 : title !== undefined;
    if (needsKeeping) this.write(keepConversation(this.record, this.kernel.clock.now()));
    await this.#commit((record) => {
      const body = { ...record.body, lease: undefined, waitingFor: [], ending };
      return { ...record, state: ending.status, dueAt: undefined, closedAt: this.kernel.clock.now(), body };
    });
    if (this.body.ahead) this.kernel.poke();
  }

  interrupt(): void {
    this.halt = "interrupted";
    this.onChange?.();
  }

  throwIfInterrupted(): void {
    if (this.halt === "interrupted") throw new Interrupted();
  }

  /** Reads the record, to learn of a cancellation or a wake-up, and renews the lease when a third of it is gone. */
  async look(): Promise<void> {
    await this.#inTurn(() => this.#reread());
    const { clock, leaseMs } = this.kernel;
    const until = this.body.lease?.until;
    if (this.#embedded && until !== undefined && until - clock.now() <= (leaseMs * 2) / 3) await this.commit();
  }

  /** Stops the timers. Nothing is written afterwards. */
  drop(): void {
    this.#dropped = true;
    this.#cancelLook?.();
    this.#cancelFlush?.();
  }

  #renewed(record: RunRecord): RunRecord {
    const lease = { holder: this.#holder ?? "", until: this.kernel.clock.now() + this.kernel.leaseMs };
    return { ...record, dueAt: this.#embedded ? lease.until : undefined, body: { ...record.body, lease } };
  }

  #lookLater(): void {
    this.#cancelLook = this.kernel.clock.after(Math.min(lookMs, this.kernel.leaseMs / 3), () => {
      this.#inBackground(this.look().finally(() => this.#dropped || this.#lookLater()));
    });
  }

  #inBackground(work: Promise<void>): void {
    work.catch((error) => error instanceof Interrupted || this.kernel.report(error));
  }

  #inTurn(work: () => Promise<void>): Promise<void> {
    const done = this.#last.then(work, work);
    this.#last = done;
    return done;
  }

  async #reread(): Promise<void> {
    if (this.#dropped) throw new Interrupted();
    const record = await readRun(this.kernel, this.id);
    if (!record || record.body.lease?.holder !== this.#holder) throw this.#lose();
    if (record.version === this.record.version) return;
    this.record = record;
    this.woken = true;
    if (record.body.cancel) this.halt ??= "cancelled";
    this.onChange?.();
  }

  #lose(): Interrupted {
    this.drop();
    this.interrupt();
    return new Interrupted();
  }

  #commit(move: (record: RunRecord) => RunRecord, options?: CommitOptions): Promise<void> {
    this.#cancelFlush?.();
    this.#cancelFlush = undefined;
    return this.#inTurn(async () => {
      if (this.#dropped) throw new Interrupted();
      const change = { ...this.#change, usage: this.#usage };
      const staged = this.#writes;
      this.#change = {};
      this.#writes = [];
      try {
        while (!(await this.#tryCommit(move, change, staged, options))) {
          const { version } = this.record;
          await this.#reread();
          if (this.record.version === version) throw new StoreError(`The store refuses the writes of ${this.id}.`);
        }
      } catch (error) {
        // Nobody knows whether it landed, so a later commit could leave a gap in the history.
        this.#lose();
        throw error;
      }
      if (!this.body.lease) this.drop();
      if (this.#companion) await this.#companion;
      this.watchers.notify(this.id);
    });
  }

  async #tryCommit(
    move: (record: RunRecord) => RunRecord,
    change: Partial<RunBody>,
    staged: readonly RecordWrite[],
    options: CommitOptions | undefined,
  ): Promise<boolean> {
    const { version, body } = this.record;
    const record = move({ ...this.record, kind: runKind, version: version + 1, body: { ...body, ...change } });
    const writes: RecordWrite[] = [{ type: "record", record }, ...staged];
    if (record.closedAt !== undefined) writes.push(...closingWrites(record, record.closedAt));
    if (!(await this.kernel.save(writes, options))) return false;
    this.record = record;
    return true;
  }
}

/** Wakes the later messages in the conversation, and lets retention delete the request's id along with its run. */
function closingWrites({ id: runId, body }: RunRecord, closedAt: number): RecordWrite[] {
  const writes = (body.ahead ?? []).map((id) => wakeRun(id, closedAt));
  if (!body.requestKey) return writes;
  const record = { kind: requestKind, id: body.requestKey.id, version: 2, closedAt, body: { runId } };
  return [...writes, { type: "record", record }];
}
