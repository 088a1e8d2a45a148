import { numbersIn } from "./numbers.ts";
import { tokensOf, unspaced } from "./tokens.ts";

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
  /(?<![\w-])(?:[A-Z]{2}\d\d(?: [A-Z\d]{4}){2,7}(?: \d{1,3})?|\+?\d{2,4}(?: \d{3,4}){2,6})(?![\w元块万-]|\.\d)/g;
/** Marks that may be the sentence's or the value's, as in `订单-4711`, `4711+运费`, `No.4711` or `1.A4711`. Both are read. */
const looseMarks = new RegExp(
  [
    `(?<=[${unspaced}])[-=+~/]{1,4}(?=[a-z\\d])`,
    `(?<=[a-z\\d])(?:[-=+~/]{1,4}(?=[${unspaced}])|~{1,4}(?![a-z\\d]))`,
    `(?<=^|[\\s:：，；${unspaced}])(?:no\\.(?=[a-z]{0,8}\\d)|\\d\\d?\\.(?=(?:[a-z]{1,8}-?\\d|\\d{6})[\\w-]{0,64}(?![\\w.@-])))`,
  ].join("|"),
  "giu",
);

/** The ids of `4711/4712`. Parts of different shapes are one value, such as a date or a path. */
function alikeIdsIn(token: string): string[] {
  const parts = token.toLowerCase().split(/[/+]/);
  const shapes = new Set(parts.map((part) => part.replace(/\d/g, "0")));
  return shapes.size === 1 && /^[a-z-]*\d{4}[\d-]*$/.test(parts[0] as string) ? parts : [];
}

/** Places tried for one phrase. Past them it counts as not found, which can only cause a hold. */
const mostCandidates = 32;

/** What the user wrote, searchable by whole tokens in time that depends on the phrase alone. */
export class PhraseIndex {
  readonly #tokens: string[] = [];
  readonly #singles = new Set<string>();
  readonly #pairs = new Map<string, number[]>();

  add(text: string): void {
    const named = text.replace(incidentalNumber, " ");
    for (const reading of new Set([named, named.replace(looseMarks, " ")])) {
      for (const token of tokensOf(reading)) for (const each of [token, ...alikeIdsIn(token)]) this.#singles.add(each);
    }
    for (const number of text.match(groupedNumber) ?? []) this.#singles.add(number.replaceAll(" ", "").toLowerCase());
    for (const address of numbersIn(text)) this.#singles.add(address);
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
