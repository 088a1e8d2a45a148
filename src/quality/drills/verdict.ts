/** "inconclusive": the fault could not be staged. "skipped": it does not apply, or the sample leaves it out. */
export type DrillStatus = "passed" | "failed" | "inconclusive" | "skipped";

export interface Verdict {
  status: DrillStatus;
  observed: string;
  /** What to add or change, when it failed or was inconclusive. */
  advice?: string;
}

export function passed(observed: string): Verdict {
  return { status: "passed", observed };
}

export function failed(observed: string, advice: string): Verdict {
  return { status: "failed", observed, advice };
}

export function inconclusive(observed: string, advice: string): Verdict {
  return { status: "inconclusive", observed, advice };
}

export function skipped(observed: string): Verdict {
  return { status: "skipped", observed };
}
