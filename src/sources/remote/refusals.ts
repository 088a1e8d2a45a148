import { type ErrorCode, type Refusal, refuse } from "../../core/model/errors.ts";
import { say } from "../../core/model/text/phrase.ts";

/** An error from another system that is known to mean that nothing happened. All its conditions must hold. */
export interface RefusalRule {
  /** Searched for in the error's text. */
  match?: { test(text: string): boolean };
  /** An HTTP status, or a JSON-RPC error code. */
  status?: number;
  /** Default `CONFLICT`. */
  code?: ErrorCode;
  /** Shown in place of the system's own text. */
  message?: string;
}

const shownCharacters = 2000;

export function shownText(text: string): string {
  if (text.trim() === "") return "The system refused the request and gave no reason.";
  return text.length > shownCharacters ? `${text.slice(0, shownCharacters).toWellFormed()}… (cut)` : text;
}

export function configuredRefusal(
  rules: readonly RefusalRule[] | undefined,
  text: string,
  status?: number,
): Refusal | undefined {
  const rule = rules?.find(
    (candidate) =>
      (candidate.match !== undefined || candidate.status !== undefined) &&
      (candidate.status === undefined || candidate.status === status) &&
      (candidate.match?.test(text) ?? true),
  );
  return rule && refuse(rule.code ?? "CONFLICT", rule.message ?? shownText(text));
}

const unsentCodes = new Set(["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "UND_ERR_CONNECT_TIMEOUT"]);
/** OpenSSL's and Node's names for a certificate that was turned down. That happens before any request is written. */
const certificateCode =
  /(^|_)(CERT|CRL)(_|$)|^(UNABLE_TO_VERIFY_LEAF_SIGNATURE|INVALID_CA|INVALID_PURPOSE|HOSTNAME_MISMATCH)$/;

/** Why a request failed before a connection existed, if it did. */
function unsentCode(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  if (error instanceof AggregateError) return error.errors.every(unsentCode) ? unsentCode(error.errors[0]) : undefined;
  const code = String((error as NodeJS.ErrnoException).code);
  return unsentCodes.has(code) || certificateCode.test(code) ? code : unsentCode(error.cause);
}

/** Whether a request failed before a connection existed, so that no byte of it can have arrived. */
export function wasNeverSent(error: unknown): boolean {
  return unsentCode(error) !== undefined;
}

export function unreachable(cause: unknown): Refusal {
  const code = unsentCode(cause) ?? "";
  if (!certificateCode.test(code)) {
    return refuse("UNAVAILABLE", say("target_unreachable"), { cause });
  }
  const message = `The certificate of the system behind this tool was not accepted (${code}), so nothing was sent.`;
  return refuse("UNAVAILABLE", message, { retryable: false, cause });
}
