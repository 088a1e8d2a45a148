/** What decides whether a change is allowed: rights, fees, freezes and embargoes. Each fact keeps its history. */
export class Facts {
  #time;
  #histories = new Map();

  constructor(time) {
    this.#time = time;
  }

  set(name, value) {
    this.#histories.set(name, [...(this.#histories.get(name) ?? []), { at: this.#time.now, value }]);
  }

  get(name) {
    return this.#histories.get(name)?.at(-1).value;
  }

  changes() {
    return [...this.#histories].flatMap(([name, history]) => history.map((change) => ({ name, ...change })));
  }

  /** Whether the fact had this value at some time from `from` to `to`. */
  held(name, value, from, to) {
    const history = [{ at: -Infinity, value: undefined }, ...(this.#histories.get(name) ?? [])];
    return history.some((each, index) => each.value === value && each.at <= to && !(history[index + 1]?.at < from));
  }
}
