/** Who holds which ids. A holder is a path, such as a tenant and then a principal in it. */
export class Holdings {
  /** Both are in order of use, the least recent first. */
  readonly #ids = new Set<string>();
  readonly #members = new Map<string, Holdings>();

  /** Adds the id, or marks it as just used. */
  use(id: string, [name, ...rest]: readonly string[]): void {
    this.#ids.delete(id);
    this.#ids.add(id);
    if (name === undefined) return;
    const member = this.#members.get(name) ?? new Holdings();
    this.#members.delete(name);
    this.#members.set(name, member);
    member.use(id, rest);
  }

  delete(id: string, [name, ...rest]: readonly string[]): void {
    this.#ids.delete(id);
    const member = name === undefined ? undefined : this.#members.get(name);
    member?.delete(id, rest);
    if (name !== undefined && member?.size === 0) this.#members.delete(name);
  }

  get size(): number {
    return this.#ids.size;
  }

  of([name, ...rest]: readonly string[]): Holdings | undefined {
    return name === undefined ? this : this.#members.get(name)?.of(rest);
  }

  /** The least recently used id of whoever holds most, at each level. */
  firstToGo(): string | undefined {
    let largest: Holdings | undefined;
    for (const member of this.#members.values()) if (member.size > (largest?.size ?? 0)) largest = member;
    return largest ? largest.firstToGo() : this.#ids.values().next().value;
  }
}
