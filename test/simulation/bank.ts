/** How long the deduplicating target promises to remember a key. */
export const windowMs = 2000;
/** It really remembers a little longer, to cover requests that are slow on their way. */
const slackMs = 1500;

/** The downstream system. It shares nothing with the ledger, and its `effects` are the truth. */
export class Bank {
  effects = [];
  accounts = { a: { version: 0, fee: 1 }, b: { version: 0, fee: 1 } };
  #time;
  /** The highest attempt of each key that has been declared absent, and so may no longer land. */
  #fences = new Map();

  constructor(time) {
    this.#time = time;
  }

  find(key) {
    return this.effects.findLast((effect) => effect.key === key);
  }

  /** True if the key has had no effect, and from now on none of these attempts can have one. */
  fence(key, attempt) {
    if (this.find(key)) return false;
    this.#fences.set(key, Math.max(attempt, this.#fences.get(key) ?? 0));
    return true;
  }

  /** A receipt, or undefined if the request was turned away. */
  receive(request) {
    const { key, attempt, deduplicates, input, target } = request;
    const earlier = this.find(key);
    if (deduplicates && earlier && this.#time.now - earlier.at < windowMs + slackMs) return { ref: input.ref };
    if (attempt <= (this.#fences.get(key) ?? 0)) return undefined;
    const account = this.accounts[input.account];
    const isStale = input.locks && account.version++ !== target.version;
    this.effects.push({ ...request, at: this.#time.now, isStale });
    return { ref: input.ref };
  }
}
