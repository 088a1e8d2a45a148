import type { Call } from "../model/call.ts";
import { type CallError, plainError } from "../model/errors.ts";
import type { Told } from "../model/text/reader.ts";
import type { Step } from "./ledger.ts";

/** Ends a call that had no effect. */
export function endStep(
  state: "failed" | "denied" | "expired" | "cancelled",
  error: CallError,
  details?: Step["details"],
): Step {
  return { to: { state, error }, event: state, details: { ...details, error } };
}

/** Whether no attempt has been made, or every one was refused. Such a call can still be ended with no effect. */
export function isUnsent(call: Call): boolean {
  return call.state === "checking" || call.state === "held" || (call.state === "ready" && !call.doubt);
}

export function cancelStep(call: Call, message: string | Told, details?: Step["details"]): Step | undefined {
  return isUnsent(call) ? endStep("cancelled", plainError(call.id, "CANCELLED", message), details) : undefined;
}
