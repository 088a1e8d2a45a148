import type { DueItem, Store } from "../model/store.ts";
import { pollMs } from "./background.ts";

const pageSize = 2000;
/** A backlog up to this long is read whole on every pass. Of a longer one, each poll rereads this much. */
const shortBacklog = 200;
/** A due time is chosen before its commit lands. Every pass allows for the usual delay, and each poll for a long one. */
const usualCommitMs = 50;
const slowCommitMs = 1000;

type Position = Pick<DueItem, "dueAt" | "id">;

/**
 * Lists the due calls, or the due records of one kind, at a cost that does not grow with a backlog. It gives an item as
 * it comes due, and again from time to time for as long as it stays due, so that none is missed for good.
 */
export class DueReader {
  readonly #store: Pick<Store, "due">;
  readonly #kind: string | undefined;
  /** Only while the backlog is long: the times of the last pass and poll, and how far the rereading has come. */
  #backlog: { readAt: number; polledAt: number; reread?: Position } | undefined;

  constructor(store: Pick<Store, "due">, kind: string | undefined) {
    this.#store = store;
    this.#kind = kind;
  }

  /** Has the next pass give everything that is due. */
  rewind(): void {
    this.#backlog = undefined;
  }

  async read(now: number, found: (item: DueItem) => void): Promise<void> {
    const backlog = this.#backlog;
    if (!backlog || now < backlog.readAt) {
      const isLong = (await this.#readAll(undefined, now, found)) > shortBacklog;
      this.#backlog = isLong ? { readAt: now, polledAt: now } : undefined;
      return;
    }
    const isPoll = now - backlog.polledAt >= pollMs;
    const since = isPoll ? backlog.polledAt - slowCommitMs : backlog.readAt - usualCommitMs;
    await this.#readAll({ dueAt: since, id: "" }, now, found);
    backlog.readAt = now;
    if (!isPoll) return;

    const page = await this.#store.due({ kind: this.#kind, dueBy: now, after: backlog.reread, limit: shortBacklog });
    page.forEach(found);
    const isAtEnd = page.length < shortBacklog;
    if (isAtEnd && !backlog.reread) this.rewind();
    backlog.reread = isAtEnd ? undefined : page.at(-1);
    backlog.polledAt = now;
  }

  async #readAll(start: Position | undefined, dueBy: number, found: (item: DueItem) => void): Promise<number> {
    for (let after = start, count = 0; ; ) {
      const page = await this.#store.due({ kind: this.#kind, dueBy, after, limit: pageSize });
      page.forEach(found);
      count += page.length;
      if (page.length < pageSize) return count;
      after = page.at(-1);
    }
  }
}
