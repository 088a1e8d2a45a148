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

/** Each seed turns on its own mix of faults. `crashAt` replaces chance crashes by one, at that commit boundary. */
export class Faults {
  /** How often each kind has struck. */
  struck = {};
  boundaries = 0;
  isCalm = false;
  #time;
  #enabled;
  #crashAt;

  constructor(time, crashAt) {
    this.#time = time;
    this.#crashAt = crashAt;
    this.#enabled = new Set(Object.keys(rates).filter(() => time.chance(0.6)));
  }

  strikes(kind) {
    return !this.isCalm && this.#enabled.has(kind) && this.#time.chance(rates[kind]) && this.note(kind);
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
