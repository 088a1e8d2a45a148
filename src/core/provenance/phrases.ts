import { numbersIn } from "./numbers.ts";
import { hasStrayMarks, invisible, tokensOf, unspaced } from "./tokens.ts";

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
const groupedNumber = new RegExp(
  `(?<![\\w-])(?:${Object.values({
    iban: /[A-Z]{2}\d\d(?: [A-Z\d]{4}){2,7}(?: \d{1,3})?/,
    shortEnding: /\d{4}(?: \d{4}){2} \d\d?(?=$|[,，;；。\n])/,
    spaced: /\+?\d{2,6}(?: \d{3,4}){2,6}/,
    hyphened: /\d{4}(?:-\d{4}){3,4}(?:-\d{1,3})?/,
  })
    .map((form) => form.source)
    .join("|")})(?![\\w-])`,
  "g",
);
/** After such a number, it would pass for one more group. */
const amount = / \d{1,3}\.\d| \d{1,4} ?(?:[美欧港日]?元|[块万千笔]|港币|(?:rmb|cny|usd|yuan|dollars?|euros?)\b)/gi;
/** Marks that may be the sentence's or the value's, as in `订单-4711`, `4711+运费`, `No.4711` or `1.A4711`. Both are read. */
const looseMarks = new RegExp(
  [
    "[→①-⑳¥￥]|(?<=\\d)&(?=[a-z]*\\d)",
    `(?<=[${unspaced}])(?:[-=>]{1,4}|\\+(?!\\d{7}))(?=[a-z\\d])`,
    `(?<=[a-z\\d])(?:[-=+~/]{1,4}(?=[${unspaced}])|~{1,4}(?![a-z\\d]))`,
    `(?<=^|[\\s:：，；${unspaced}])(?:no\\.(?=[a-z]{0,8}\\d)|\\d\\d?\\.(?=(?:[a-z]{1,8}-?\\d|\\d{6})[\\w-]{0,64}(?![\\w.@-])))`,
  ].join("|"),
  "giu",
);

/** As it looks: an input method writes full-width letters and digits, and a phone adds invisible marks to a number. */
function plainly(text: string): string {
  return text.replace(/[０-９Ａ-Ｚａ-ｚ＃＝＋－\u3000]/g, (wide) => wide.normalize("NFKC")).replace(invisible, "");
}

const brackets = /[(（〔]|([)）〕])/g;

/** The tokens with one for each bracket, of whichever width. */
function bracketedTokensOf(text: string): string[] {
  return tokensOf(text.replace(brackets, (_bracket, closing) => (closing ? " ⦆ " : " ⦅ ")));
}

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
    const plain = plainly(text);
    const named = (each: string): string => each.replace(incidentalNumber, " ");
    const namedPlain = named(plain);
    for (const reading of new Set([named(text), namedPlain, namedPlain.replace(looseMarks, " ")])) {
      for (const token of tokensOf(reading)) for (const each of [token, ...alikeIdsIn(token)]) this.#singles.add(each);
    }
    for (const number of plain.replace(amount, "，").match(groupedNumber) ?? [])
      this.#singles.add(number.replace(/[ -]/g, "").toLowerCase());
    for (const number of numbersIn(plain)) {
      this.#singles.add(number);
      if (/^1\d{10}$/.test(number) && /\p{sc=Han}/u.test(text)) this.#singles.add(`+86${number}`);
    }
    this.#addPhrases(tokensOf(text));
    if (text.search(brackets) >= 0) this.#addPhrases(bracketedTokensOf(text));
  }

  /** Whether the user wrote a name such as `腾讯科技（深圳）有限公司`, with its brackets where they are. */
  hasBracketed(value: string): boolean {
    const bare = value.replace(brackets, "");
    return bare !== value && !hasStrayMarks(bare) && this.has(bracketedTokensOf(value));
  }

  #addPhrases(tokens: readonly string[]): void {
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
