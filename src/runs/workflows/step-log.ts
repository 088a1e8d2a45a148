import { nameOf } from "../../core/model/digest.ts";
import type { Outcome } from "../../core/model/outcome.ts";
import type { Lease } from "../lease.ts";
import type { LogBodies, StepResult } from "../log.ts";

/** Identifies a call step's proposal in the run's turn. */
export function responseOf(step: string): string {
  return nameOf("step", step);
}

// Each entry has a key, so that staging it again in a later pass adds nothing.

export function logBegun(lease: Lease, step: LogBodies["step"]): void {
  lease.append(lease.body.log, "step", step, { key: nameOf("step", step.name) });
}

export function logParked(lease: Lease, name: string, outcome?: Outcome): void {
  lease.append(
    lease.body.log,
    "parked",
    { name, outcome },
    { key: nameOf("parked", name, outcome?.callId, outcome?.status) },
  );
}

export function logDone(lease: Lease, name: string, result: StepResult): void {
  if (result.sealedRemoved) lease.change({ hasOriginals: true });
  lease.append(lease.body.log, "done", { name, ...result }, { key: nameOf("done", name) });
}
