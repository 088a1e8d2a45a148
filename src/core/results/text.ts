const fullWidth = /[\u3000＃-＆＊＋－-９＝＠-Ｚ＿ａ-ｚ｜]/g;

/** Full-width letters, digits and signs as ASCII, in the same places. A sentence's punctuation stays, as it ends a value. */
export function narrowed(text: string): string {
  return text.replace(fullWidth, (character) => character.normalize("NFKC"));
}

/** At most `length` characters, with the cut marked, and never through a surrogate pair. */
export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}
