import type { Call } from "../model/call.ts";
import { callStates } from "../model/states.ts";
import type { CallQuery, StoredRecord } from "../model/store.ts";
import { Shares } from "../scheduling/shares.ts";
import { advance, canAdvance, isDue } from "./advance.ts";
import type { PipelineServices } from "./services.ts";

const pageSize = 200;
/** How often the calls of a tool that this process lacks are read, where there are many, to see if time has ended any. */
const lackingToolsEveryMs = 60_000;
const unheld = callStates.filter((state) => state !== "held");

/**
 * Starts due calls: approved ones, retries, expiry, lapsed leases, reconciliation and compensation. Holds have places of
 * their own, and the rest are shared fairly, so that no backlog keeps another call waiting.
 */
class CallSweep {
  readonly #services: PipelineServices;
  readonly #working: Shares;
  #workingOnHolds = 0;
  #hasBacklog = false;
  #lacking = { tools: new Set<string>(), revision: 0, since: 0 };

  constructor(services: PipelineServices) {
    this.#services = services;
    this.#working = new Shares(services.limits.concurrency);
  }

  async sweep(): Promise<void> {
    const { ledger, clock, registry, limits } = this.#services;
    const now = clock.now();
    if (this.#lacking.revision !== registry.revision || now - this.#lacking.since >= lackingToolsEveryMs) {
      this.#lacking = { tools: new Set(), revision: registry.revision, since: now };
    }
    const skipped = new Set(this.#lacking.tools);
    const stuck = new Map<string, number>();
    this.#hasBacklog = false;
    for (let last: Call | undefined; ; ) {
      const holdsAreFull = this.#workingOnHolds >= limits.concurrency;
      if (holdsAreFull) this.#hasBacklog = true;
      if (holdsAreFull && this.#working.isFull) break;
      const states = holdsAreFull ? unheld : this.#working.isFull ? (["held"] as const) : undefined;
      const past: Partial<CallQuery> = { cursor: last?.id, cursorDueAt: last?.dueAt, exceptTools: [...skipped] };
      const page = await ledger.store.findCalls({ dueBy: now, order: "due", states, ...past, limit: pageSize });
      for (const call of page) {
        if (!canAdvance(this.#services, call)) stuck.set(call.tool, (stuck.get(call.tool) ?? 0) + 1);
        else if (!this.#start(call) && this.#isToolFull(call)) skipped.add(call.tool);
      }
      last = page.at(-1);
      if (page.length < pageSize) break;
    }
    for (const [tool, calls] of stuck) if (calls >= pageSize && !registry.get(tool)) this.#lacking.tools.add(tool);
    this.#hasBacklog ||= this.#working.isFull;
  }

  /** One more than the tool runs at once may wait, so that it is never idle. */
  #isToolFull(call: Call): boolean {
    const limit = call.state === "ready" ? this.#services.registry.of(call)?.definition.concurrency : undefined;
    return limit !== undefined && this.#working.heldForTool(call.tool) > limit;
  }

  /** False if there is no place for it. */
  #start(due: Call): boolean {
    const { background, limits, clock, closing } = this.#services;
    const isHold = due.state === "held";
    const hasPlace = isHold
      ? this.#workingOnHolds < limits.concurrency
      : this.#working.admits(due) && !this.#isToolFull(due);
    this.#hasBacklog ||= !hasPlace;
    if (!hasPlace) return false;
    background.run(due.id, async () => {
      const giveBack = isHold ? () => this.#workingOnHolds-- : this.#working.take(due);
      if (isHold) this.#workingOnHolds++;
      try {
        for (let call = due, version = 0; call.version !== version && isDue(call, clock.now()) && !closing.aborted; ) {
          version = call.version;
          call = await advance(this.#services, call);
        }
      } finally {
        giveBack();
      }
      const left = isHold ? this.#workingOnHolds : this.#working.heldForTool(due.tool);
      if (this.#hasBacklog && left <= limits.concurrency / 3) background.wakeAt(clock.now());
    });
    return true;
  }
}

export function sweepCalls(services: PipelineServices): void {
  const calls = new CallSweep(services);
  services.background.add(() => calls.sweep());
}

/** Starts due records, at most `limits.concurrency` at once, and looks again as places come free. */
export function sweepRecords<Body>(
  { ledger, background, limits, clock }: Pick<PipelineServices, "ledger" | "background" | "limits" | "clock">,
  kind: string,
  handle: (record: StoredRecord<Body>) => Promise<void>,
): void {
  let active = 0;
  let hasBacklog = false;
  const run = async (record: StoredRecord<Body>): Promise<void> => {
    active += 1;
    try {
      await handle(record);
    } finally {
      active -= 1;
    }
    if (hasBacklog && active <= limits.concurrency / 2) background.wakeAt(clock.now());
  };
  background.add(async () => {
    hasBacklog = false;
    const limit = 2 * limits.concurrency + active;
    for (const record of await ledger.store.findRecords<Body>({ kind, dueBy: clock.now(), limit })) {
      hasBacklog = active >= limits.concurrency;
      if (hasBacklog) return;
      background.run(`${kind}:${record.id}`, () => run(record));
    }
  });
}
