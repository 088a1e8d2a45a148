export const leaseMs = 300;
export const approvalTtlMs = 1200;

/** One process. It can stall, and it can die: then nothing that it waits for ever comes. */
export class Node {
  isDead = false;
  #stalledUntil = 0;

  constructor(world) {
    const { time, countersign, tools, people } = world;
    this.world = world;
    this.runtime = countersign.createRuntime({
      tools,
      store: this.#store(world.store),
      principal: (id) => ({ id, roles: people[id], attributes: { node: this } }),
      secret: "simulation",
      leaseMs,
      approvalTtlMs,
      clock: { now: () => time.now, after: (delayMs, callback) => this.#after(delayMs, callback) },
      random: time.random,
    });
    this.runtime.on("error", (error) => {
      if (!(error instanceof countersign.StoreError)) world.surprises.push(error);
    });
    this.runtime.start().catch((error) => world.surprises.push(error));
  }

  pause(delayMs) {
    return new Promise((resolve) => this.#after(delayMs, resolve));
  }

  #after(delayMs, callback) {
    const { time } = this.world;
    const fire = () => {
      if (time.now < this.#stalledUntil) cancel = time.after(this.#stalledUntil - time.now, fire);
      else if (!this.isDead) callback();
    };
    let cancel = time.after(delayMs, fire);
    return () => cancel();
  }

  /** Each side of a commit is a place to die or stall. */
  async #boundary() {
    const { time, faults } = this.world;
    if (!this.isDead && faults.crashesHere()) {
      this.isDead = true;
      this.world.replace(this);
    }
    if (faults.strikes("stall")) this.#stalledUntil = time.now + time.between(leaseMs, 4 * leaseMs);
    await this.#latency();
  }

  async #latency() {
    const { time } = this.world;
    // A promise that all dead nodes shared would keep every world alive.
    if (this.isDead) await new Promise(() => {});
    if (time.now < this.#stalledUntil || time.chance(0.25)) await this.pause(time.between(1, 8));
  }

  #store(store) {
    const { faults, countersign } = this.world;
    const mayFail = () => {
      if (faults.strikes("outage")) throw new countersign.StoreError("The store is down.");
    };
    const read = (method) => async (query, id) => {
      const found = await store[method](query, id);
      // An empty poll cannot go stale in a way that matters, and there are many.
      if (query.dueBy !== undefined && found.length === 0) return found;
      await this.#latency();
      mayFail();
      return found;
    };
    const reads = ["calls", "claims", "findCalls", "record", "findRecords", "entries"];
    return {
      ...store,
      ...Object.fromEntries(reads.map((method) => [method, read(method)])),
      archive: { ...store.archive, unsealed: async () => [] },
      commit: async (writes) => {
        await this.#boundary();
        mayFail();
        const applied = await store.commit(writes);
        await this.#boundary();
        mayFail();
        return applied;
      },
    };
  }
}
