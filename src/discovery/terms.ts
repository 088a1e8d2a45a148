import { stemmer } from "stemmer";

const stopWords = new Set(
  `a about above after again all also am an and any are as at be because been before being below between both but by
  can could d did do does doing during each few for from further had has have having he hello her here hers hey hi him
  his how i if in into is it its itself just kindly let like ll m may me might more most must my myself need no nor not
  of once only or other our ours own please re s same shall she should so some such t than thank thanks that the their
  theirs them then there these they this those through to too until us ve very want was we were what when where which
  while who whom why will with would you your yours
  的 了 吗 呢 吧 啊 我 你 您 他 她 它 们 请 帮 把 是 在 和 与 或 及 个 一 这 那 想 要 给
  一下 一个 帮我 请帮 请问 我想 我要 我的 想要 可以 什么 怎么 如何 这个 那个`.split(/\s+/),
);

const unspaced = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}ー`;
/** A run of a script that has no spaces, a number, or a word, split where its case changes. */
const pieces = new RegExp(
  String.raw`([${unspaced}]+)|\p{N}+|\p{Lu}{2,}s(?!\p{Ll})|\p{Lu}+(?!\p{Ll})|\p{Lu}?\p{Ll}+|(?:(?![${unspaced}])[\p{Lo}\p{M}])+`,
  "gu",
);
const asciiPieces = /[0-9]+|[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+/g;
const beyondAscii = /[^\0-\x7f]/;

const remembered = new Map<string, string>();
const mostRemembered = 50_000;

/** The stem of a word, or nothing for a stop word. */
function termOf(word: string): string {
  let term = remembered.get(word);
  if (term === undefined) {
    const lower = word.toLowerCase();
    term = stopWords.has(lower) ? "" : stemmer(lower);
    if (remembered.size >= mostRemembered) remembered.clear();
    remembered.set(word, term);
  }
  return term;
}

/** A character says less than a pair, but it finds 订 in 预订, and one-character words. */
const characterWeight = 0.3;
const faintWeight = 0.5;
const prefixWeight = 0.3;
const phraseWeight = 0.2;
const prefixLength = 4;

/** Words with which people ask for anything at all. Like numbers, they say little about which tool is meant. */
const requestWords = new Set(
  `able assist best details find get give good help information interested know look make new possible provide really
  recommend show specific suggest sure tell try use wondering`
    .split(/\s+/)
    .map(termOf),
);

type Visit = (term: string, weight: number) => void;

/** Terms, and weaker signs of a match: a word's first letters, which join "finance" to "financial", and word pairs. */
export function forEachFeature(text: string, visit: Visit): void {
  let previous = "";
  forEachTerm(text, (term, weight) => {
    const numeric = /^\d/.test(term);
    visit(term, numeric || requestWords.has(term) ? faintWeight : weight);
    if (term.length >= prefixLength && !numeric) visit(`${term.slice(0, prefixLength)}*`, prefixWeight);
    if (weight < 1) return;
    if (previous) visit(`${previous} ${term}`, phraseWeight);
    previous = term;
  });
}

/** Visits the terms of a text in order. Chinese has no spaces and no dictionary knows a firm's terms, so it gives pairs. */
export function forEachTerm(text: string, visit: Visit): void {
  const visitWord = (word: string): void => {
    const term = termOf(word);
    if (term) visit(term, 1);
  };
  if (!beyondAscii.test(text)) {
    for (const word of text.match(asciiPieces) ?? []) visitWord(word);
    return;
  }
  const plain = text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .normalize("NFC");
  for (const [piece, run] of plain.matchAll(pieces)) {
    if (!run) {
      visitWord(piece);
      continue;
    }
    let previous = "";
    for (const character of run) {
      if (!stopWords.has(character)) visit(character, characterWeight);
      if (previous && !stopWords.has(previous + character)) visit(previous + character, 1);
      previous = character;
    }
  }
}
