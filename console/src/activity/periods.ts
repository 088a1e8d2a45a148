const hoursIn = { hour: 1, day: 24, week: 7 * 24, month: 30 * 24 };

export type Period = keyof typeof hoursIn;

export const periods = Object.keys(hoursIn) as Period[];

/** Undefined for anything that is not a period's name. The server counts back from its own now, at each reading. */
export function lengthOf(name: string | null): number | undefined {
  const period = periods.find((each) => each === name);
  return period && hoursIn[period] * 3_600_000;
}
