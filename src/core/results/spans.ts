/** A stretch of a text, from `start` up to but not including `end`. */
export interface Span {
  start: number;
  end: number;
}

/** Spans that overlap are replaced as one. */
export function replaceSpans(text: string, spans: Span[], replace: (found: string) => string): string {
  if (spans.length === 0) return text;
  const sorted = spans.toSorted((a, b) => a.start - b.start);
  const pieces: string[] = [];
  let at = 0;
  for (let index = 0; index < sorted.length; ) {
    let { start, end } = sorted[index++] as Span;
    for (let next = sorted[index]; next && next.start < end; next = sorted[++index]) end = Math.max(end, next.end);
    pieces.push(text.slice(at, start), replace(text.slice(start, end)));
    at = end;
  }
  return pieces.join("") + text.slice(at);
}

/** Anything shorter would match ordinary text. */
const shortestKnown = 4;
/** A shorter value counts only where it stands alone: the PIN 5432 is not in the order 15432001. */
const shortestInsideWords = 8;

/** Gives a function that finds the values in one pass over a text, however many there are. */
export function finderOf(values: Iterable<string>, shortest = shortestKnown): (text: string) => Span[] {
  const byStart = new Map<string, { lengths: Set<number>; values: Set<string> }>();
  for (const value of values) {
    if (value.length < shortest) continue;
    const start = value.slice(0, shortest);
    const group = byStart.get(start) ?? { lengths: new Set(), values: new Set() };
    byStart.set(start, group);
    group.lengths.add(value.length);
    group.values.add(value);
  }
  if (byStart.size === 0) return () => [];
  const firsts = new Set([...byStart.keys()].map((start) => start.charCodeAt(0)));
  return (text) => {
    const spans: Span[] = [];
    for (let start = 0; start + shortest <= text.length; start++) {
      const group = firsts.has(text.charCodeAt(start)) ? byStart.get(text.slice(start, start + shortest)) : undefined;
      if (!group) continue;
      for (const length of group.lengths) {
        const end = start + length;
        if (end > text.length || !group.values.has(text.slice(start, end))) continue;
        const isInsideWord = /[a-z\d]/i.test((text[start - 1] ?? "") + (text[end] ?? ""));
        if (length >= shortestInsideWords || !isInsideWord) spans.push({ start, end });
      }
    }
    return spans;
  };
}

/** Where the run of `characters`, a sticky pattern of the form `[…]*`, ends. */
export function endOfRun(text: string, from: number, characters: RegExp): number {
  characters.lastIndex = from;
  return characters.test(text) ? characters.lastIndex : from;
}

/** The matches of a global pattern that matches no empty text. `matchAll` copies the pattern, which costs more than a short text's search. */
export function matchesIn(text: string, pattern: RegExp): RegExpExecArray[] {
  const matches: RegExpExecArray[] = [];
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) matches.push(match);
  return matches;
}
