type Time = string | number;

export interface Format {
  count(value: number): string;
  /** A cost has the currency of the model's prices, which the server is not told. */
  money(value: number): string;
  /** An exact decimal, with none of its digits lost. */
  decimal(digits: string): string;
  duration(ms: number): string;
  /** In whole units, rounded down, so that time left is never overstated. */
  roughly(ms: number): string;
  between(from: string, to: string | undefined): string;
  ago(ms: number): string;
  moment(at: Time): string;
  /** The day and time, without the year. */
  stamp(at: Time): string;
  day(at: Time): string;
  minute(at: Time): string;
  second(at: Time): string;
}

const units = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
  ["second", 1000],
  ["millisecond", 1],
] as const;

function largestUnitIn(ms: number): (typeof units)[number] {
  return units.find(([, size]) => ms >= size) ?? units[4];
}

export function formatFor(locale: string, justNow: string): Format {
  const numbers = (options: Intl.NumberFormatOptions): ((value: number) => string) =>
    new Intl.NumberFormat(locale, options).format;
  const dates = (options: Intl.DateTimeFormatOptions): ((at: Time) => string) => {
    const { format } = new Intl.DateTimeFormat(locale, { hourCycle: "h23", ...options });
    return (at) => format(new Date(at));
  };
  const relative = new Intl.RelativeTimeFormat(locale, { style: "narrow" });

  function duration(ms: number): string {
    const [unit, size] = largestUnitIn(ms);
    return numbers({ style: "unit", unit, maximumFractionDigits: size > 1 ? 1 : 0 })(ms / size);
  }

  return {
    count: numbers({}),
    money: numbers({ minimumFractionDigits: 2, maximumFractionDigits: 4 }),
    decimal: (digits) => numbers({ maximumFractionDigits: 20 })(digits as unknown as number),
    duration,
    roughly(ms) {
      const [unit, size] = largestUnitIn(Math.max(ms, 1000));
      return numbers({ style: "unit", unit, unitDisplay: "long" })(Math.floor(ms / size));
    },
    between: (from, to) => (to ? duration(Date.parse(to) - Date.parse(from)) : "—"),
    ago(ms) {
      const [unit, size] = largestUnitIn(ms);
      return unit === "second" || unit === "millisecond" ? justNow : relative.format(-Math.floor(ms / size), unit);
    },
    moment: dates({ dateStyle: "medium", timeStyle: "medium" }),
    stamp: dates({ month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit" }),
    day: dates({ month: "short", day: "numeric" }),
    minute: dates({ timeStyle: "short" }),
    second: dates({ timeStyle: "medium" }),
  };
}
