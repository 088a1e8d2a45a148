import type { Refusal } from "./errors.ts";

// A registered symbol, so that a tool module with its own copy of this package is still understood.
const acceptedBrand = Symbol.for("countersign.accepted");
const defaultTimeoutMs = 3 * 24 * 60 * 60 * 1000;
const longestReference = 1000;

/** A statement that the target has taken a change on, and will report later. Make one with `accepted`. */
export interface Accepted {
  readonly reference: string;
  readonly timeoutMs: number;
}

/** How long work ended. A `refusal` says that **nothing happened**. */
export type Completion = { output: unknown } | { refusal: Refusal };

/** A reference as text. Throws a `TypeError` for anything that could not name one job. */
export function referenceOf(given: unknown): string {
  const reference = Number.isSafeInteger(given) || typeof given === "bigint" ? String(given) : given;
  if (typeof reference === "string" && reference !== "" && reference.length <= longestReference) return reference;
  throw new TypeError(`A reference must be a whole number, or text of 1 to ${longestReference} characters.`);
}

/**
 * Return it from a change's `execute` when the target has only started the work. The call stays pending until
 * `runtime.complete` gives this reference, or `reconcile` answers `applied`. After `timeoutMs` (default three days) it
 * is `unknown`.
 */
export function accepted(job: { reference: string | number | bigint; timeoutMs?: number }): Accepted {
  const { reference, timeoutMs = defaultTimeoutMs } = job;
  if (!(timeoutMs > 0 && Number.isFinite(timeoutMs))) throw new TypeError("timeoutMs must be a number above 0.");
  return Object.defineProperty({ reference: referenceOf(reference), timeoutMs }, acceptedBrand, { value: true });
}

export function isAccepted(value: unknown): value is Accepted {
  return typeof value === "object" && value !== null && acceptedBrand in value;
}
