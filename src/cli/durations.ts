import { InvalidArgumentError } from "commander";

const unitMs: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

function durationOf(text: string): number | undefined {
  const [, count, unit = ""] = /^(\d{1,6})([smhd])$/.exec(text) ?? [];
  return count === undefined ? undefined : Number(count) * (unitMs[unit] ?? 0);
}

export function parseDuration(text: string): number {
  const durationMs = durationOf(text);
  if (durationMs) return durationMs;
  throw new InvalidArgumentError("Write it as 30m, 1h or 7d.");
}

/** A time from now, or a date and time. A date alone is refused, since it could mean that day's start or its end. */
export function parseTime(text: string): number {
  const durationMs = durationOf(text);
  if (durationMs !== undefined) return Date.now() + durationMs;
  const time = /^\d{4}-\d\d-\d\dT/.test(text) ? Date.parse(text) : Number.NaN;
  if (Number.isNaN(time)) throw new InvalidArgumentError("Write it as 14d, or as 2027-01-31T18:00+08:00.");
  return time;
}
