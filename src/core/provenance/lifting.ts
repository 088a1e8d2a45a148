import type { Copy } from "./corpus.ts";
import type { Memory } from "./memory.ts";
import { lettersOf } from "./shingles.ts";
import { wordsOf } from "./tokens.ts";

/** A copy of this many letters was dictated, if it makes up half of the argument. */
const dictatedLetters = 40;
/** A copy of this many letters is a passage that could instruct its next reader, however much surrounds it. */
const passageLetters = 160;
const longestListItem = 32;

/**
 * The longest stretch of an argument that appears in untrusted text alone, and whether it is too much to pass unasked.
 * With no sink, nothing else shows whose idea the change was, so any copy is. With one, quoting is ordinary work.
 */
export function liftedText(memory: Memory, text: string, hasSink: boolean): (Copy & { tooMuch: boolean }) | undefined {
  const copyIn = (each: string): Copy | undefined => memory.untrusted.longestCopy(withoutDates(each), memory.honest);
  const copy = copyIn(text);
  if (!copy) return undefined;
  if (!hasSink) return { ...copy, tooMuch: true };
  const prose = withoutListItems(text);
  const letters = (prose === text ? copy : copyIn(prose))?.letters ?? 0;
  const isDictated = letters >= dictatedLetters && letters * 2 >= letterCount(text);
  return { ...copy, tooMuch: isDictated || letters >= passageLetters };
}

function letterCount(text: string): number {
  return lettersOf(wordsOf(text)).length;
}

/** A date or time is written the same way by everyone, so sharing one is no sign of copying. */
function withoutDates(text: string): string {
  return text.replace(/\b\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?)?/g, " ");
}

function withoutListItems(text: string): string {
  return text.replace(/^[ \t]{0,16}(?:[-*•]|\d{1,3}[.)、]).*$/gm, (line) =>
    letterCount(line) <= longestListItem ? "" : line,
  );
}
