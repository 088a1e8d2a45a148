import { work } from "./long-work.ts";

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
  /** The requests that it took on. Only in a world of long work do they take time. */
  #jobs = [];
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

  isAtWork(key) {
    return this.#jobs.some((job) => job.request.key === key && !job.hasEnded);
  }

  /** True if the key has had no effect, and from now on none of these attempts can have one. */
  fence(key, attempt) {
    if (this.find(key) || this.isAtWork(key)) return false;
    this.#fences.set(key, Math.max(attempt, this.#fences.get(key) ?? 0));
    return true;
  }

  /** Gives the job that answers the request, or why the request was turned away. */
  receive(request) {
    const { time, clockErrorMs, hasLongWork } = this.#world;
    const { key, attempt, sendsKey, isConditional, input, target } = request;
    const earlier = this.#jobs.findLast((job) => job.request.key === key);
    const isRemembered = earlier?.request.sendsKey && time.now - earlier.at < windowMs + slackMs + clockErrorMs;
    if (sendsKey && isRemembered) return earlier;
    if (attempt <= (this.#fences.get(key) ?? 0)) return "fenced";
    const account = this.account(input.account);
    if (isConditional && ["version", "fee", "isFrozen"].some((field) => account[field] !== target[field]))
      return "stale";
    const job = { request, reference: `job${this.#jobs.length}`, at: time.now, hasEnded: !hasLongWork };
    this.#jobs.push(job);
    if (hasLongWork) this.#world.track(work(this.#world, job));
    else this.apply(request);
    return job;
  }

  apply(request) {
    const { time } = this.#world;
    const { input, target } = request;
    const overlaps = input.locks && this.#versions[input.account]++ !== target.version;
    this.effects.push({ ...request, at: time.now, moment: time.moment(), overlaps });
  }
}
