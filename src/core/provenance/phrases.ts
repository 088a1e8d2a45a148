/** Places tried for one phrase. Past them it counts as not found, which can only cause a hold. */
const mostCandidates = 32;

/** What the user wrote, searchable by whole tokens in time that depends on the phrase alone. */
export class PhraseIndex {
  readonly #tokens: string[] = [];
  readonly #singles = new Set<string>();
  readonly #pairs = new Map<string, number[]>();

  add(tokens: readonly string[]): void {
    for (const [index, token] of tokens.entries()) {
      const at = this.#tokens.push(token) - 1;
      this.#singles.add(token);
      if (index === 0) continue;
      const pair = `${tokens[index - 1]} ${token}`;
      const places = this.#pairs.get(pair);
      if (!places) this.#pairs.set(pair, [at - 1]);
      else if (places.push(at - 1) > mostCandidates) places.shift();
    }
    // No token is a line end, so no phrase spans two messages.
    this.#tokens.push("\n");
  }

  has(phrase: readonly string[]): boolean {
    if (phrase.length <= 1) return this.#singles.has(phrase[0] as string);
    let starts: number[] | undefined;
    for (let index = 0; index + 1 < phrase.length; index++) {
      const places = this.#pairs.get(`${phrase[index]} ${phrase[index + 1]}`);
      if (!places) return false;
      if (!starts || places.length < starts.length) starts = places.map((place) => place - index);
    }
    return starts?.some((at) => phrase.every((token, index) => this.#tokens[at + index] === token)) ?? false;
  }
}
