import { policy } from "./tools.ts";

const leaseMs = 300;
/** The longest that a running process takes from loading the facts to sending the attempt. */
const checkingMs = 150;
const unfailing = ["open", "close", "defaultSecret", "commit"];

/** One process. Its clock can be wrong, it can stall, and it can die: then nothing that it waits for ever comes. */
export class Node {
  isDead = false;
  #stalls = [];
  #announceDeath;
  death = new Promise((resolve) => {
    this.#announceDeath = resolve;
  });

  constructor(world, version, skewMs) {
    const { time, countersign } = world;
    Object.assign(this, { world, version, skewMs });
    this.runtime = countersign.createRuntime({
      ...world.definitions(version),
      store: this.#store(world.database),
      principal: (id) => ({ id, roles: world.rolesOf(id), attributes: { node: this } }),
      policy,
      secret: "simulation",
      leaseMs,
      approvalTtlMs: world.approvalTtlMs,
      limits: { resourceWaitMs: 1000 },
      clock: {
        now: () => time.now + this.skewMs,
        elapsedMs: () => time.now,
        after: (delayMs, callback) => this.#after(delayMs, callback),
      },
      random: time.random,
    });
    this.runtime.on("error", (error) => world.noteError(error));
    // A process that cannot start exits, and is started again.
    this.runtime.start().catch((error) => {
      world.noteError(error);
      world.replace(this);
    });
  }

  /** A run takes a JSON copy of its principal, who carries this node. */
  toJSON() {
    return "node";
  }

  kill() {
    this.isDead = true;
    this.#announceDeath();
  }

  pause(delayMs) {
    return new Promise((resolve) => this.#after(delayMs, resolve));
  }

  /** A pause that the world waits out before it ends. */
  busyFor(delayMs) {
    const paused = this.pause(delayMs);
    this.world.track(Promise.race([paused, this.death]));
    return paused;
  }

  /** When the checks of an attempt that is sent now were made. No process can know what changes while it stalls. */
  checkingPeriod() {
    const sentAt = this.world.time.now;
    let checkedFrom = sentAt - checkingMs;
    for (const { from, until } of this.#stalls.toReversed()) if (until > checkedFrom) checkedFrom -= until - from;
    return { checkedFrom, sentAt };
  }

  get isStalled() {
    return !this.isDead && this.#stalledForMs > 0;
  }

  get #stalledForMs() {
    return (this.#stalls.at(-1)?.until ?? 0) - this.world.time.now;
  }

  #after(delayMs, callback) {
    const { time } = this.world;
    const fire = () => {
      if (this.#stalledForMs > 0) cancel = time.after(this.#stalledForMs, fire);
      else if (!this.isDead) callback();
    };
    let cancel = time.after(delayMs, fire);
    return () => cancel();
  }

  /** Each side of a commit is a place to die or stall. */
  async #boundary() {
    const { time, faults } = this.world;
    if (!this.isDead && faults.crashesHere()) this.world.replace(this);
    if (this.#stalledForMs <= 0 && faults.strikes("stall"))
      this.#stalls.push({ from: time.now, until: time.now + time.between(leaseMs, 4 * leaseMs) });
    await this.#latency();
  }

  async #latency() {
    const { time } = this.world;
    // A promise that all dead nodes shared would keep every world alive.
    if (this.isDead) await new Promise(() => {});
    if (this.#stalledForMs > 0 || time.chance(0.2)) await this.pause(time.between(1, 8));
  }

  #store(database) {
    const { faults, countersign } = this.world;
    const { store } = database;
    const mayFail = () => {
      if (faults.strikes("outage")) throw new countersign.StoreError("The store is down.");
    };
    const read =
      (method) =>
      async (...query) => {
        const found = await store[method](...query);
        // An empty poll cannot go stale in a way that matters, and there are many.
        if (query[0]?.dueBy !== undefined && found.length === 0) return found;
        await this.#latency();
        mayFail();
        return found;
      };
    const reads = Object.keys(store).filter((name) => typeof store[name] === "function" && !unfailing.includes(name));
    return {
      ...store,
      ...Object.fromEntries(reads.map((method) => [method, read(method)])),
      archive: { ...store.archive, unsealed: async () => [] },
      commit: async (writes) => {
        await this.#boundary();
        mayFail();
        const isApplied = await database.commit(writes);
        await this.#boundary();
        mayFail();
        return isApplied;
      },
    };
  }
}
