import type { Localized } from "./text/language.ts";
import { toldOf } from "./text/phrase.ts";
import type { Phrase, Told } from "./text/reader.ts";

export const errorCodes = [
  "INVALID_ARGUMENT",
  "UNKNOWN_TOOL",
  "FORBIDDEN",
  "CONFLICT",
  "REJECTED",
  "EXPIRED",
  "RATE_LIMITED",
  "UNAVAILABLE",
  "TIMEOUT",
  "CANCELLED",
  "INTERNAL",
] as const;

export type ErrorCode = (typeof errorCodes)[number];

/** One fault in the arguments. `path` is dotted (`items.0.amount`), and empty for the arguments as a whole. */
export interface Issue {
  path: string;
  message: string;
}

/** Where the user signs in to the system behind a tool with their own account. The address holds no secret. */
export interface ConnectLink {
  source: string;
  url: string;
}

export interface CallError {
  code: ErrorCode;
  /** Safe to show to the model and the user. */
  message: string;
  /** The message as a code and values, for `renderMessage`. Absent for text that exists in one language only. */
  phrase?: Phrase;
  /** Whether the same proposal may succeed later. */
  retryable: boolean;
  /** Leads an operator to the cause: `countersign trace ID`. */
  traceId: string;
  issues?: Issue[];
  retryAfterMs?: number;
  /** The call can be made again once the user has followed this link. */
  connect?: ConnectLink;
  /** The error is this request's alone: an identical one that was made before may have taken effect. */
  earlierMayStand?: true;
}

export function plainError(traceId: string, code: ErrorCode, said: string | Told, retryable = false): CallError {
  const { message, phrase } = toldOf(said);
  return { code, message, ...(phrase && { phrase }), retryable, traceId };
}

export interface RefusalDetails {
  issues?: Issue[];
  /** The target's own wish, such as a `Retry-After` header. */
  retryAfterMs?: number;
  /** Defaults to true for `RATE_LIMITED`, `UNAVAILABLE` and `TIMEOUT`. */
  retryable?: boolean;
  /** The user must follow this link first. With `retryable`, an approved call waits for that. */
  connect?: ConnectLink;
  /** Kept, redacted, for the operator. It never reaches the model. */
  cause?: unknown;
}

// A registered symbol, so that a tool module with its own copy of this package is still understood.
const refusalBrand = Symbol.for("countersign.refusal");
export const passingCodes: readonly ErrorCode[] = ["RATE_LIMITED", "UNAVAILABLE", "TIMEOUT"];

/** A statement that nothing happened. Make one with `refuse`. */
export class Refusal extends Error {
  override readonly name = "Refusal";
  readonly code: ErrorCode;
  readonly phrase: Phrase | undefined;
  readonly retryable: boolean;
  readonly issues: Issue[] | undefined;
  readonly retryAfterMs: number | undefined;
  readonly connect: ConnectLink | undefined;

  constructor(code: ErrorCode, { message, phrase }: Told, details: RefusalDetails) {
    super(message, { cause: details.cause });
    this.code = code;
    this.phrase = phrase;
    this.retryable = details.retryable ?? passingCodes.includes(code);
    this.issues = details.issues;
    this.retryAfterMs = details.retryAfterMs;
    this.connect = details.connect;
    Object.defineProperty(this, refusalBrand, { value: true });
  }
}

/**
 * Says that **nothing happened**, with a message that is safe to show. Return it or throw it.
 * The message may be given by language, and the model then reads the English.
 */
export function refuse(code: ErrorCode, message: Localized | Told, details: RefusalDetails = {}): Refusal {
  if (!errorCodes.includes(code)) {
    throw new TypeError(`refuse() got the code ${JSON.stringify(code)}. Use one of ${errorCodes.join(", ")}.`);
  }
  return new Refusal(code, toldOf(message), details);
}

export function isRefusal(value: unknown): value is Refusal {
  return typeof value === "object" && value !== null && refusalBrand in value;
}

const answeredBrand = Symbol.for("countersign.answered-error");

/** The target's own answer, which is an error but no promise that nothing happened. Make one with `answeredError`. */
export class AnsweredError extends Error {
  override readonly name = "AnsweredError";

  constructor(text: string) {
    super(text);
    Object.defineProperty(this, answeredBrand, { value: true });
  }
}

/**
 * Says that the target answered with an error, and **may have partly acted**. Return it or throw it from `execute`.
 * The model reads `text` as untrusted data.
 */
export function answeredError(text: string): AnsweredError {
  return new AnsweredError(text);
}

export function isAnsweredError(value: unknown): value is AnsweredError {
  return typeof value === "object" && value !== null && answeredBrand in value;
}

/** The store is down, locked, full or of a newer format. A commit that ends this way may or may not have landed. */
export class StoreError extends Error {
  override readonly name = "StoreError";
  /** Set when the commit certainly did not land. */
  readonly changedNothing?: true;

  constructor(message: string, options: ErrorOptions & { changedNothing?: boolean } = {}) {
    super(message, options);
    if (options.changedNothing) this.changedNothing = true;
  }
}

/** A mistake in a tool, agent, workflow or option, found before anything runs. */
export class DefinitionError extends Error {
  override readonly name = "DefinitionError";
}
