const hoursIn = { hour: 1, day: 24, week: 7 * 24, month: 30 * 24 };

export type Period = keyof typeof hoursIn;

export const periods = Object.keys(hoursIn) as Period[];

/** When a period that ends now began. Undefined for anything that is not a period's name. */
export function startOf(name: string | null): string | undefined {
  const period = periods.find((each) => each === name);
  return period && new Date(Date.now() - hoursIn[period] * 3_600_000).toISOString();
}
