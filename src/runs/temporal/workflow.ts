import {
  condition,
  continueAsNew,
  defineSignal,
  proxyActivities,
  setHandler,
  workflowInfo,
} from "@temporalio/workflow";
import type { Progress } from "../engine.ts";

/**
 * The one Temporal workflow behind every run. It runs in Temporal's sandbox, and its history holds only the run's id
 * and times. Histories in flight replay it, so the commands that it issues must never change.
 */
export async function countersignRun(runId: string, heartbeatTimeoutMs: number): Promise<void> {
  const { countersignAdvance } = proxyActivities<{ countersignAdvance(runId: string): Promise<Progress> }>({
    startToCloseTimeout: "7 days",
    heartbeatTimeout: heartbeatTimeoutMs,
    retry: { initialInterval: "200 ms", maximumInterval: "30 s" },
  });
  let woken = false;
  setHandler(defineSignal("wake"), () => {
    woken = true;
  });
  for (;;) {
    woken = false;
    const { finished, sleepMs } = await countersignAdvance(runId);
    if (finished) return;
    if (workflowInfo().continueAsNewSuggested) await continueAsNew(runId, heartbeatTimeoutMs);
    if (sleepMs !== 0) await condition(() => woken, sleepMs);
  }
}
