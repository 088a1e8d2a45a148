import type { Step } from "../ledger/ledger.ts";
import { endStep } from "../ledger/steps.ts";
import type { CallEventDetails, CheckName } from "../model/audit-details.ts";
import type { CallError, Refusal } from "../model/errors.ts";
import { describeCause } from "../results/redact.ts";

/** The checks that a call has met on its way to its next audit event. */
export class CheckLog {
  readonly policy: NonNullable<CallEventDetails["policy"]> = [];
  /** The rules that the checks began under. A reload may replace them before the event is written. */
  revision: string | undefined;
  readonly #passed = new Set<CheckName>();
  #current: CheckName | "approval" | undefined;

  /** The check before it has passed. */
  begin(check?: CheckName | "approval"): void {
    if (this.#current && this.#current !== "approval") this.#passed.add(this.#current);
    this.#current = check;
  }

  details(): Step["details"] {
    this.begin();
    const { policy, revision } = this;
    return { passed: [...this.#passed], policy: policy.length > 0 ? policy : undefined, revision };
  }

  /** Ends a call that was never sent. `error` is the refusal as it may be shown. */
  denial(refusal: Refusal, error: CallError): Step {
    const failedCheck = this.#current;
    this.#current = undefined;
    this.#passed.delete(failedCheck as CheckName);
    const cause = refusal.cause === undefined ? undefined : describeCause(refusal.cause);
    const state = error.code === "CANCELLED" ? "cancelled" : error.code === "EXPIRED" ? "expired" : "denied";
    return endStep(state, error, { ...this.details(), failedCheck, cause });
  }
}
