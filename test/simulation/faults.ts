const rates = {
  crash: 0.025,
  stall: 0.015,
  outage: 0.015,
  loss: 0.25,
  delay: 0.2,
  double: 0.3,
  refusal: 0.15,
  "answered error": 0.08,
  "operator's mistake": 0.4,
  tampering: 0.15,
};

/**
 * Each seed turns on its own mix of faults, unless `focus` names some, which then strike more often.
 * `crashAt` replaces chance crashes by one, at that commit boundary.
 */
export class Faults {
  /** How often each kind has struck. */
  struck = {};
  boundaries = 0;
  isCalm = false;
  #time;
  #rates;
  #crashAt;

  constructor(time, focus, crashAt) {
    this.#time = time;
    this.#crashAt = crashAt;
    const kinds = focus ?? Object.keys(rates).filter(() => time.chance(0.6));
    this.#rates = Object.fromEntries(kinds.map((kind) => [kind, focus ? Math.min(3 * rates[kind], 0.5) : rates[kind]]));
  }

  strikes(kind) {
    return !this.isCalm && kind in this.#rates && this.#time.chance(this.#rates[kind]) && this.note(kind);
  }

  crashesHere() {
    this.boundaries += 1;
    return this.#crashAt === undefined
      ? this.strikes("crash")
      : this.boundaries === this.#crashAt && this.note("crash");
  }

  note(kind) {
    this.struck[kind] = (this.struck[kind] ?? 0) + 1;
    return true;
  }
}
