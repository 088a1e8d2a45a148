import { pagesOfCheckpoints } from "../../core/audit/paging.ts";
import type { Kernel } from "../../core/kernel.ts";
import type { Call } from "../../core/model/call.ts";
import type { Statement } from "../../core/model/checkpoint.ts";
import { digestOf } from "../../core/model/digest.ts";
import { callIdOf } from "../../core/model/ids.ts";
import { type RunBody, runKind } from "../../runs/record.ts";

/** Something that changed. It says enough to skip readers who have no part in it, and checks no rights itself. */
export type Change =
  | { type: "call" | "run"; id: string; tenant: string; owner: string; wasHeld?: boolean }
  | { type: "definitions"; id: "definitions" };

const pollMs = 500;
const mostRemembered = 20_000;
const watchedRuns = 100;

/**
 * Tells readers what changes, in this process at once and in others by polling, while anyone reads. Every transition
 * leaves a link among the unsealed and then in a checkpoint, so those two are a log of the whole store's changes.
 */
export class ChangeFeed {
  readonly #kernel: Kernel;
  readonly #readers = new Set<(change: Change) => void>();
  /** The last audit index or state that was announced, by call, definition or run. */
  readonly #announced = new Map<string, number | string>();
  #following: { started: Promise<void>; stop: AbortController } | undefined;

  constructor(kernel: Kernel) {
    this.#kernel = kernel;
  }

  /** Resolves once no later change can be missed. */
  async subscribe(reader: (change: Change) => void, until: AbortSignal): Promise<void> {
    if (until.aborted) return;
    this.#readers.add(reader);
    until.addEventListener("abort", () => {
      this.#readers.delete(reader);
      if (this.#readers.size > 0) return;
      this.#following?.stop.abort();
      this.#following = undefined;
    });
    if (!this.#following) {
      const stop = new AbortController();
      this.#following = { stop, started: this.#follow(stop.signal) };
    }
    await this.#following.started;
  }

  async #follow(stopped: AbortSignal): Promise<void> {
    const kernel = this.#kernel;
    stopped.addEventListener(
      "abort",
      kernel.afterCommit((call) => this.#callChanged(call)),
    );
    const log = { after: (await kernel.store.archive.lastCheckpoint())?.number ?? 0, openRuns: new Set<string>() };
    await this.#pollRuns(log.openRuns, false);

    let failing = false;
    const poll = async (): Promise<void> => {
      if (stopped.aborted || kernel.closing.aborted) return;
      try {
        await this.#pollLinks(log);
        await this.#pollRuns(log.openRuns, true);
        failing = false;
      } catch (error) {
        if (!failing && !kernel.closing.aborted) kernel.report(error);
        failing = true;
      }
      setTimeout(poll, pollMs).unref();
    };
    setTimeout(poll, pollMs).unref();
  }

  async #pollLinks(log: { after: number }): Promise<void> {
    const { store } = this.#kernel;
    // The unsealed are read first, so that a link that is sealed meanwhile is found in its checkpoint.
    const links = (await store.archive.unsealed(0, 1000)).flatMap((each) => each.links);
    let last = log.after;
    for await (const checkpoints of pagesOfCheckpoints(store, log.after)) {
      for (const { number, statement } of checkpoints) {
        const said: Statement = JSON.parse(statement);
        if (said.type === "sealed") links.push(...said.links);
        last = number;
      }
    }
    const unseen = links.filter(([chain, index]) => index > Number(this.#announced.get(chain) ?? -1));
    const callIds = new Set(unseen.flatMap(([chain]) => callIdOf(chain) ?? []));
    for (const call of await store.calls([...callIds])) this.#callChanged(call);
    for (const [chain, index] of unseen.filter(([chain]) => chain.startsWith("pin_"))) {
      this.#announce(chain, index, { type: "definitions", id: "definitions" });
    }
    log.after = last;
  }

  async #pollRuns(open: Set<string>, announces: boolean): Promise<void> {
    const { store } = this.#kernel;
    const newest = { kind: runKind, order: "newest", limit: watchedRuns } as const;
    const lists = await Promise.all(
      [undefined, "running", "waiting"].map((state) => store.findRecords<RunBody>({ ...newest, state })),
    );
    const runs = new Map(lists.flat().map((run) => [run.id, run]));
    for (const id of open) {
      const run = runs.get(id) ?? (await store.record<RunBody>(runKind, id));
      if (run) runs.set(id, run);
    }
    open.clear();
    for (const { id, closedAt } of lists.flat()) if (closedAt === undefined) open.add(id);
    for (const { id, state, body, tenant = "", owner = "" } of runs.values()) {
      const mark = digestOf([state, body.waitingFor, body.usage, body.compensation ?? null]);
      this.#announce(id, mark, announces ? { type: "run", id, tenant, owner } : undefined);
    }
  }

  #callChanged({ id, tenant, owner, approval, audit }: Call): void {
    if (audit.count <= Number(this.#announced.get(id) ?? -1) + 1) return;
    this.#announce(id, audit.count - 1, { type: "call", id, tenant, owner, wasHeld: approval !== undefined });
  }

  #announce(subject: string, mark: number | string, change: Change | undefined): void {
    const isNew = this.#announced.get(subject) !== mark;
    this.#announced.delete(subject);
    this.#announced.set(subject, mark);
    if (this.#announced.size > mostRemembered) this.#announced.delete(this.#announced.keys().next().value as string);
    if (isNew && change) for (const reader of this.#readers) reader(change);
  }
}
