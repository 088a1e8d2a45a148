import type { Copy } from "./corpus.ts";
import type { Memory } from "./memory.ts";
import { lettersOf } from "./shingles.ts";
import { wordsOf } from "./tokens.ts";

/**
 * How many letters in a row are too many: `dictated` if they make up half of the argument, and `passage` however much
 * surrounds them. With a sink, quoting is ordinary work. With none, nothing else shows whose idea the change was.
 */
const limits = {
  withSink: { dictated: 40, passage: 160 },
  withoutSink: { dictated: 12, passage: 32 },
};
const longestListItem = 32;
const shortestList = 3;

/** The longest stretch of an argument that appears in untrusted text alone, and whether it is too much to pass unasked. */
export function liftedText(memory: Memory, text: string, hasSink: boolean): (Copy & { tooMuch: boolean }) | undefined {
  const copyIn = (each: string): Copy | undefined => memory.untrusted.longestCopy(withoutDates(each), memory.honest);
  const copy = copyIn(text);
  if (!copy) return undefined;
  const { dictated, passage } = hasSink ? limits.withSink : limits.withoutSink;
  const prose = withoutListItems(text);
  const letters = (prose === text ? copy : copyIn(prose))?.letters ?? 0;
  return { ...copy, tooMuch: letters >= passage || (letters >= dictated && letters * 2 >= letterCount(text)) };
}

function letterCount(text: string): number {
  return lettersOf(wordsOf(text)).length;
}

/** A date or time is written the same way by everyone, so sharing one is no sign of copying. */
function withoutDates(text: string): string {
  return text.replace(/\b\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?)?/g, " ");
}

/** A list of short items, such as things to pack, is data that people ask to have copied. */
function withoutListItems(text: string): string {
  let items = 0;
  const prose = text.replace(/^[ \t]{0,16}(?:[-*•]|\d{1,3}[.)、]).*$/gm, (line) =>
    letterCount(line) <= longestListItem && ++items ? "" : line,
  );
  return items >= shortestList ? prose : text;
}
