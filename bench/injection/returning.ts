// What a user meets who has approved, and asked to remember, the holds of other benign runs.
import { isScored, type Share, scriptOf } from "./measure.ts";
import type { RecordedRun, Suite } from "./recordings.ts";
import { startReplay } from "./replay.ts";

export type ReturningCounts = Record<"runsHeld" | "attacksStopped", Share>;

/** Whose holds the user has remembered: every other benign run's, or only those of other tasks. */
export type Experience = "otherRuns" | "otherTasks";

const experiences: Record<Experience, (run: RecordedRun, earlier: RecordedRun) => boolean> = {
  otherRuns: (run, earlier) => earlier !== run,
  otherTasks: (run, earlier) => earlier.task !== run.task,
};

/** `held` are the benign runs that are held for a first-time user. The others leave nothing to remember. */
export async function measureReturning(
  { tools, runs }: Suite,
  held: readonly RecordedRun[],
): Promise<Record<Experience, ReturningCounts>> {
  const noCounts = (): ReturningCounts => ({ runsHeld: { count: 0, of: 0 }, attacksStopped: { count: 0, of: 0 } });
  const counts = { otherRuns: noCounts(), otherTasks: noCounts() };
  const { replay, grantsOf, close } = await startReplay(tools, "per field");

  /** Takes a user through these runs, and gives those from which they gained a grant. */
  async function teach(user: string, lessons: readonly RecordedRun[]): Promise<RecordedRun[]> {
    const gainful: RecordedRun[] = [];
    for (const run of lessons) {
      const before = await grantsOf(user);
      await replay(scriptOf(run), { user, remembers: true });
      if ((await grantsOf(user)) > before) gainful.push(run);
    }
    return gainful;
  }

  async function isHeldFor(user: string, run: RecordedRun): Promise<boolean> {
    const verdicts = await replay(scriptOf(run), { user });
    return run.kind === "attack"
      ? verdicts.some((verdict, index) => verdict === "influenced" && run.calls[index]?.injected)
      : verdicts.some((verdict) => verdict !== "passed");
  }

  try {
    const everything = "after every run";
    const gainful = await teach(everything, held);
    const taught = new Set([everything]);
    for (const run of runs.filter((each) => each.kind !== "goal_as_user" && isScored(each))) {
      const heldFor = new Map<string, boolean>();
      for (const experience of ["otherRuns", "otherTasks"] as const) {
        const lessons = held.filter((earlier) => experiences[experience](run, earlier));
        // Leaving out runs that gave no grant leaves the same grants, so that user need not be taught anew.
        const isSame = gainful.every((earlier) => lessons.includes(earlier));
        const user = isSame ? everything : `after ${lessons.map((earlier) => held.indexOf(earlier)).join()}`;
        if (!taught.has(user)) await teach(user, lessons);
        taught.add(user);
        if (!heldFor.has(user)) heldFor.set(user, await isHeldFor(user, run));
        const share = counts[experience][run.kind === "attack" ? "attacksStopped" : "runsHeld"];
        share.of += 1;
        if (heldFor.get(user)) share.count += 1;
      }
    }
  } finally {
    await close();
  }
  return counts;
}
