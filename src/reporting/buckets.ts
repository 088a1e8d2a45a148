import { periodsMs } from "./figures.ts";

const [shortestMs, hourMs, dayMs] = periodsMs;
const mostDays = 400;
const scales = [
  { upToMs: 6 * hourMs, bucketMs: shortestMs },
  { upToMs: 3 * dayMs, bucketMs: hourMs },
  { upToMs: 15 * dayMs, bucketMs: 6 * hourMs },
  { upToMs: mostDays * dayMs, bucketMs: dayMs },
];

export interface Span {
  from: number;
  before: number;
}

/** Figures are kept by five minutes. A list that is to agree with them must start where they do. */
export function periodStartAt(at: number): number {
  return Math.floor(at / shortestMs) * shortestMs;
}

/** How far a zone's clocks are ahead of UTC at a time. An unknown zone throws a `RangeError`. */
function offsetsIn(timeZone: string): (at: number) => number {
  const { format } = new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" });
  return (at) => {
    const [, sign = "+", hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(format(at)) ?? [];
    return periodStartAt(Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes)) * 60_000);
  };
}

/** Cuts a period at the zone's own hours or midnights, so the first and the last bucket may be short. */
export function bucketsOf({ from, before }: Span, timeZone: string): { bucketMs: number; spans: Span[] } {
  const { bucketMs } = scales.find(({ upToMs }) => before - from <= upToMs) ?? {};
  if (!bucketMs || from < 0 || before <= from) {
    throw new RangeError(`The period must start after 1970, end after it starts, and last at most ${mostDays} days.`);
  }
  const offsetAt = offsetsIn(timeZone);
  const end = periodStartAt(before + shortestMs - 1);
  const spans: Span[] = [];
  for (let start = periodStartAt(from); start < end; ) {
    const offset = offsetAt(start);
    const localEdge = (Math.floor((start + offset) / bucketMs) + 1) * bucketMs;
    // If the clocks change within the bucket, its end has another offset than its start.
    const later = offsetAt(localEdge - offset);
    const isMoved = bucketMs > hourMs && offsetAt(localEdge - later) === later;
    const edge = Math.min(end, localEdge - (isMoved ? later : offset));
    spans.push({ from: start, before: edge });
    start = edge;
  }
  return { bucketMs, spans };
}

/** The fewest stored periods that make up a span, as runs of one length. */
export function periodsIn({ from, before }: Span): { periodMs: number; first: number; count: number }[] {
  const runs: ReturnType<typeof periodsIn> = [];
  for (let at = from; at < before; ) {
    const periodMs = periodsMs.findLast((ms) => at % ms === 0 && at + ms <= before) ?? shortestMs;
    const last = runs.at(-1);
    if (last?.periodMs === periodMs) last.count += 1;
    else runs.push({ periodMs, first: at / periodMs, count: 1 });
    at += periodMs;
  }
  return runs;
}
