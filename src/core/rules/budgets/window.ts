import type { BudgetWindow } from "../../model/budget.ts";

const longestDayMs = 26 * 60 * 60 * 1000;

/** The day that was last worked out for each time zone: a moment in it, and its end. */
const days = new Map<string, { at: number; end: number }>();

/** Found by bisection, since a day may have 23 or 25 hours and some have no 00:00. */
function endOfDay(timeZone: string, at: number): number {
  const known = days.get(timeZone);
  if (known && known.at <= at && at < known.end) return known.end;
  const { format } = new Intl.DateTimeFormat("en", { timeZone });
  const today = format(at);
  let [within, end] = [at, at + longestDayMs];
  while (end - within > 1) {
    const middle = Math.floor((within + end) / 2);
    if (format(middle) === today) within = middle;
    else end = middle;
  }
  days.set(timeZone, { at, end });
  return end;
}

/** When a charge that is made now stops counting. */
export function countsUntil(window: BudgetWindow, now: number): number {
  return "day" in window ? endOfDay(window.day, Math.floor(now)) : Math.ceil(now + window.ms);
}

export function isTimeZone(name: unknown): boolean {
  try {
    return typeof name === "string" && Boolean(new Intl.DateTimeFormat("en", { timeZone: name }));
  } catch {
    return false;
  }
}
