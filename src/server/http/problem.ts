import type { Decision } from "../../core/model/api.ts";
import { isRefusal, StoreError } from "../../core/model/errors.ts";
import { say } from "../../core/model/text/phrase.ts";
import type { Told } from "../../core/model/text/reader.ts";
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

  constructor(code: Details["code"], said: string | Told, more: Partial<Details> & { cause?: unknown } = {}) {
    const { message, phrase } = typeof said === "string" ? { message: said, phrase: more.phrase } : said;
    super(message, { cause: more.cause });
    this.details = { code, message, phrase, issues: more.issues, retryAfterMs: more.retryAfterMs };
  }
}

export function problemOf(error: unknown): HttpProblem {
  if (error instanceof HttpProblem) return error;
  if (isRefusal(error)) return new HttpProblem(error.code, error.message, error);
  if (error instanceof StoreError) return new HttpProblem("UNAVAILABLE", say("store_down"), { cause: error });
  return new HttpProblem("INTERNAL", say("server_failed"), { cause: error });
}

export function problemResponse({ details }: HttpProblem): Response {
  const headers = new Headers();
  if (details.retryAfterMs !== undefined) headers.set("retry-after", `${Math.ceil(details.retryAfterMs / 1000)}`);
  return Response.json({ error: details } satisfies Problem, { status: statusByCode[details.code], headers });
}

/** What is someone else's gets the same answer as what does not exist. */
export function found<Value>(value: Value | undefined, what: string): Value {
  if (value === undefined) throw new HttpProblem("NOT_FOUND", say("not_found", { what }));
  return value;
}

export function accepted<Extra>(decision: Decision<Extra>): { accepted: true } & Extra {
  if (decision.accepted) return decision;
  throw new HttpProblem(decision.error.code, decision.error.message, decision.error);
}
