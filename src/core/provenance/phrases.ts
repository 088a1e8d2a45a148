import { groupedAddressesIn, tokensOf } from "./tokens.ts";

const month =
  "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)";
/** A day, an hour or a list's numbering. It may equal a small id by chance, and the user has not named that record. */
const incidentalNumber = new RegExp(
  [
    `(?<=\\b${month}\\.? )\\d\\d?(?=[.,;:!?]?(?:\\s|$))`,
    `(?<=^|[\\s\\p{sc=Han}])\\d\\d?(?= ?(?:(?:${month}|[ap]m|hours?|minutes?|days?)\\b|[月日点]))`,
    "(?<=月)\\d\\d?(?=号)",
    "(?<=(?:^|[:：] ?) {0,8})\\d\\d?(?=[.)] +\\S|、\\D)",
  ].join("|"),
  "gimu",
);
/** An account or phone number that was typed in groups. */
const groupedNumber =
  /(?<![\w-])(?:[A-Z]{2}\d\d(?: [A-Z\d]{4}){2,7}(?: \d{1,3})?|\+?\d{2,4}(?: \d{3,4}){2,6})(?![\w-])/g;

/** Places tried for one phrase. Past them it counts as not found, which can only cause a hold. */
const mostCandidates = 32;

/** What the user wrote, searchable by whole tokens in time that depends on the phrase alone. */
export class PhraseIndex {
  readonly #tokens: string[] = [];
  readonly #singles = new Set<string>();
  readonly #pairs = new Map<string, number[]>();

  add(text: string): void {
    for (const token of tokensOf(text.replace(incidentalNumber, " "))) this.#singles.add(token);
    for (const number of text.match(groupedNumber) ?? []) this.#singles.add(number.replaceAll(" ", "").toLowerCase());
    for (const address of groupedAddressesIn(text)) this.#singles.add(address);
    const tokens = tokensOf(text);
    for (const [index, token] of tokens.entries()) {
      const at = this.#tokens.push(token) - 1;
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
