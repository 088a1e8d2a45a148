/** How long a deduplicating target promises to remember a key. */
export const windowMs = 3000;
/** It really remembers longer, to cover requests that are slow on their way. */
const slackMs = 3500;

/** The downstream system. It shares nothing with the ledger, and its `effects` are the truth. */
export class Bank {
  /** Every request that a tool's `execute` was asked to make, whether or not it arrived. */
  attempts = [];
  effects = [];
  #world;
  /** By account: how many changes that declare it as their resource it has had. */
  #versions = { a: 0, b: 0 };
  /** The highest attempt of each key that has been declared absent, and so may no longer land. */
  #fences = new Map();

  constructor(world) {
    this.#world = world;
  }

  account(name) {
    const { facts } = this.#world;
    return {
      version: this.#versions[name],
      fee: facts.get(`fee ${name}`),
      isFrozen: facts.get(`frozen ${name}`),
      isEmbargoed: facts.get(`embargoed ${name}`),
    };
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

  /** Gives "done", or why the request was turned away. */
  receive(request) {
    const { time, clockErrorMs } = this.#world;
    const { key, attempt, sendsKey, isConditional, input, target } = request;
    const earlier = this.find(key);
    if (sendsKey && earlier?.sendsKey && time.now - earlier.at < windowMs + slackMs + clockErrorMs) return "done";
    if (attempt <= (this.#fences.get(key) ?? 0)) return "fenced";
    const account = this.account(input.account);
    if (isConditional && ["version", "fee", "isFrozen"].some((field) => account[field] !== target[field]))
      return "stale";
    if (input.locks) this.#versions[input.account] += 1;
    const overlaps = input.locks && account.version !== target.version;
    this.effects.push({ ...request, at: time.now, moment: time.moment(), overlaps });
    return "done";
  }
}
