/** The one store that all nodes share, and what can be done to it behind their backs. */
export class Database {
  #newStore;
  /** Every commit that was applied. A backup is a length of this. */
  #log = [];

  constructor(newStore) {
    this.#newStore = newStore;
    this.store = newStore();
  }

  async commit(writes) {
    const isApplied = await this.store.commit(writes);
    if (isApplied) this.#log.push(writes);
    return isApplied;
  }

  backUp() {
    return this.#log.length;
  }

  async restore(backup) {
    this.store = this.#newStore();
    for (const writes of this.#log.splice(0).slice(0, backup)) await this.commit(writes);
  }

  /** Someone with write access to the database, but not the secret, raises an amount. */
  async tamper(id) {
    const [call] = await this.store.calls([id]);
    if (!call || call.attempts.length > 0) return;
    const changed = { ...call, version: call.version + 1, arguments: { ...call.arguments, cents: 99_999 } };
    await this.commit([{ type: "call", call: changed }]);
  }
}
