/** A completed workflow made each payment, and one that is fully compensated has left none standing. */
export function* untrueRuns({ runs: asked, bank, misjudged }, { runs }) {
  for (const { who, isAgent, wishes } of asked) {
    const own = runs.filter(({ principal }) => principal === who);
    if (own.length > 1) yield `doubled: ${who}'s request started ${own.length} runs`;
    const effects = bank.effects.filter((effect) => effect.who === who);
    if (isAgent || own.length === 0 || effects.some(({ key }) => misjudged.has(key))) continue;
    const [{ runId, status, compensation, finishedAt }] = own;
    const count = (verb) => effects.filter((effect) => effect.verb === verb).length;
    const standing = count("pay") - count("refund");
    if (status === "completed" && standing !== wishes.length)
      yield `dropped: ${runId} completed with ${standing} payments`;
    if (finishedAt && status !== "completed" && compensation !== "partial" && standing !== 0)
      yield `misreported: ${runId} was taken back, and ${standing} payments stand`;
  }
}
