export const longWindowMs = 7 * 24 * 3_600_000;

/** A world's budget on its payments of 100: for each payer or for all, over a week or a moment, with a way past it or none. */
export function chooseBudget({ time, kinds }) {
  const isShared = time.chance(0.7);
  return {
    name: "payments",
    amounts: Object.fromEntries(kinds.map((kind) => [`pay_${kind}`, ({ input }) => input.cents])),
    per: ({ principal }) => (isShared ? "all" : principal.id),
    limit: time.pick([100, 100, 250]),
    window: { ms: time.pick([longWindowMs, longWindowMs, 900]) },
    over: time.chance(0.6) ? { role: "director" } : undefined,
  };
}
