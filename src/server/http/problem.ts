import type { Decision } from "../../core/model/api.ts";
import { isRefusal, StoreError } from "../../core/model/errors.ts";
import type { Problem } from "./wire.ts";

type Details = Problem["error"];

export const statusByCode: Record<Details["code"], number> = {
  INVALID_ARGUMENT: 400,
  UNAUTHENTICATED: 401,
  FORBIDDEN: 403,
  NOT_FOUND: 404,
  UNKNOWN_TOOL: 404,
  CONFLICT: 409,
  REJECTED: 409,
  CANCELLED: 409,
  EXPIRED: 410,
  TOO_LARGE: 413,
  RATE_LIMITED: 429,
  INTERNAL: 500,
  UNAVAILABLE: 503,
  TIMEOUT: 504,
};

/** Ends a request with a `Problem`. Its message is safe to show; its cause goes to the log alone. */
export class HttpProblem extends Error {
  readonly details: Details;

  constructor(code: Details["code"], message: string, more: Partial<Details> & { cause?: unknown } = {}) {
    super(message, { cause: more.cause });
    this.details = { code, message, phrase: more.phrase, issues: more.issues, retryAfterMs: more.retryAfterMs };
  }
}

export function problemOf(error: unknown): HttpProblem {
  if (error instanceof HttpProblem) return error;
  if (isRefusal(error)) return new HttpProblem(error.code, error.message, error);
  if (error instanceof StoreError) {
    const advice = "The store is unavailable. Repeat the request with the same Idempotency-Key or turn.";
    return new HttpProblem("UNAVAILABLE", advice, { cause: error });
  }
  return new HttpProblem("INTERNAL", "The server failed. Its log has the cause, under X-Request-Id.", { cause: error });
}

export function problemResponse({ details }: HttpProblem): Response {
  const headers = new Headers();
  if (details.retryAfterMs !== undefined) headers.set("retry-after", `${Math.ceil(details.retryAfterMs / 1000)}`);
  return Response.json({ error: details } satisfies Problem, { status: statusByCode[details.code], headers });
}

/** What is someone else's gets the same answer as what does not exist. */
export function found<Value>(value: Value | undefined, what: string): Value {
  if (value === undefined) throw new HttpProblem("NOT_FOUND", `There is no such ${what}, or it is not yours to see.`);
  return value;
}

export function accepted<Extra>(decision: Decision<Extra>): { accepted: true } & Extra {
  if (decision.accepted) return decision;
  throw new HttpProblem(decision.error.code, decision.error.message, decision.error);
}
