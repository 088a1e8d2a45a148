/** The wait after `failures` failures: it doubles each time, and lies in the upper half of its range. */
export function backoffMs(failures: number, baseMs: number, longestMs: number, random: () => number): number {
  const ceilingMs = Math.min(longestMs, baseMs * 2 ** Math.max(0, failures - 1));
  return Math.ceil(ceilingMs * (0.5 + random() / 2));
}
