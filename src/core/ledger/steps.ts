import { type Call, isUnsent } from "../model/call.ts";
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

export function cancelStep(call: Call, message: string | Told, details?: Step["details"]): Step | undefined {
  return isUnsent(call) ? endStep("cancelled", plainError(call.id, "CANCELLED", message), details) : undefined;
}
