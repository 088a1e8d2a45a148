import type { Call } from "../model/call.ts";
import type { DueItem, StoredRecord } from "../model/store.ts";
import { DueQueue } from "../scheduling/due-queue.ts";
import { DueReader } from "../scheduling/due-reader.ts";
import { type Places, Shares } from "../scheduling/shares.ts";
import { advance, canAdvance, isDue } from "./advance.ts";
import type { PipelineServices } from "./services.ts";

const manyStuck = 200;
/** How often the calls of a tool that this process lacks are read, to see if time has ended any. */
const lackingToolsEveryMs = 60_000;

/**
 * Starts due calls: approved ones, retries, expiry, lapsed leases, reconciliation and compensation. Holds have places of
 * their own, and all places are shared fairly, so that no backlog keeps another call waiting.
 */
class CallSweep {
  readonly #services: PipelineServices;
  readonly #reader: DueReader;
  readonly #queue: DueQueue<Call>;
  /** By tool, the due time of each call that this process could do nothing for. */
  #stuck = { byTool: new Map<string | undefined, Map<string, number | undefined>>(), revision: 0, since: 0 };

  constructor(services: PipelineServices) {
    const { ledger, background, clock, limits, registry, report } = services;
    const [holds, working] = [new Shares(limits.concurrency), new Shares(limits.concurrency)];
    const ready: Places = {
      admits(claimant) {
        const limit = registry.get(claimant.tool ?? "")?.definition.concurrency;
        // One more than the tool runs at once may wait, so that it is never idle.
        return (limit === undefined || working.heldForTool(claimant.tool) <= limit) && working.admits(claimant);
      },
      take: (claimant) => working.take(claimant),
    };
    this.#services = services;
    this.#reader = new DueReader(ledger.store, undefined);
    this.#queue = new DueQueue<Call>(background, report, {
      assign: ({ id, state }) => ({ name: id, places: state === "held" ? holds : state === "ready" ? ready : working }),
      async load(id) {
        const [call] = await ledger.store.calls([id]);
        return call && isDue(call, clock.now()) ? call : undefined;
      },
      work: (call) => this.#advance(call),
    });
  }

  sweep(): Promise<void> {
    const { clock, registry } = this.#services;
    const now = clock.now();
    if (this.#stuck.revision !== registry.revision || now - this.#stuck.since >= lackingToolsEveryMs) {
      if (this.#stuck.byTool.size > 0) this.#reader.rewind();
      this.#stuck = { byTool: new Map(), revision: registry.revision, since: now };
    }
    return this.#queue.sweep((offer) => this.#reader.read(now, (item) => this.#isLeftAlone(item) || offer(item)));
  }

  #isLeftAlone({ id, tool, dueAt }: Pick<DueItem, "id" | "tool"> & { dueAt?: number }): boolean {
    const stuck = this.#stuck.byTool.get(tool);
    return stuck !== undefined && (stuck.size >= manyStuck || stuck.get(id) === dueAt);
  }

  async #advance(due: Call): Promise<void> {
    const { clock, closing, registry } = this.#services;
    if (!canAdvance(this.#services, due)) {
      const { byTool } = this.#stuck;
      if (registry.get(due.tool) || this.#isLeftAlone(due)) return;
      return void byTool.set(due.tool, (byTool.get(due.tool) ?? new Map()).set(due.id, due.dueAt));
    }
    for (let call = due, version = 0; call.version !== version && isDue(call, clock.now()) && !closing.aborted; ) {
      version = call.version;
      call = await advance(this.#services, call);
    }
  }
}

export function sweepCalls(services: PipelineServices): void {
  const calls = new CallSweep(services);
  services.background.add(() => calls.sweep());
}

/** For records whose handling lasts, as a run's does. */
export interface LongHandling {
  /** How many are handled at once, in place of `limits.concurrency`. */
  places: number;
  /** If this process is at work on a record that comes due, it is handled again meanwhile, and takes none of `places`. */
  isUnderWay(id: string): boolean;
}

/** Starts due records, in places that their tenants and owners share fairly. */
export function sweepRecords<Body>(
  { ledger, background, limits, clock, report }: PipelineServices,
  kind: string,
  handle: (record: StoredRecord<Body>) => Promise<void>,
  long?: LongHandling,
): void {
  const [places, meanwhile] = [new Shares(long?.places ?? limits.concurrency), new Shares(limits.concurrency)];
  const reader = new DueReader(ledger.store, kind);
  const queue = new DueQueue<StoredRecord<Body>>(background, report, {
    assign: ({ id }) =>
      long?.isUnderWay(id) ? { places: meanwhile, name: `meanwhile:${kind}:${id}` } : { places, name: `${kind}:${id}` },
    async load(id) {
      const record = await ledger.store.record<Body>(kind, id);
      return record && isDue(record, clock.now()) ? record : undefined;
    },
    work: handle,
  });
  background.add(() => queue.sweep((offer) => reader.read(clock.now(), offer)));
}
