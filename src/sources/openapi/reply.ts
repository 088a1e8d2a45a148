import type { Accepted } from "../../core/model/accepted.ts";
import { accepted, referenceOf } from "../../core/model/accepted.ts";
import { answeredError, type ErrorCode, errorCodes, type Refusal, refuse } from "../../core/model/errors.ts";
import { isRecord } from "../../core/model/json.ts";
import type { ExecuteContext, InputContext } from "../../core/model/tool.ts";
import { dataOfText } from "../remote/data.ts";
import { ReplyTooLarge } from "../remote/http-client.ts";
import { configuredRefusal, type RefusalRule, shownText, unreachable } from "../remote/refusals.ts";
import { type Content, readContent } from "./content.ts";
import { reportsError } from "./envelopes.ts";
import { isStrayPage, type ReplyFormat } from "./pages.ts";

export type Context = ExecuteContext<Record<string, unknown>, unknown>;

/** Whether a 2xx reply means that the operation worked. `result` is its JSON, or else its text. */
// biome-ignore lint/suspicious/noExplicitAny: another system's arguments and results have no static type
export type Succeeded = (reply: InputContext<any> & { status: number; result: any }) => boolean;

/** Names the job that a 202 reply has started, as `runtime.complete` will. */
// biome-ignore lint/suspicious/noExplicitAny: as above
export type Reference = (reply: InputContext<any> & { idempotencyKey: string; result: any }) => unknown;

/** What decides the meaning of one operation's replies. */
export interface ReplyRules {
  isChange: boolean;
  isIdempotent: boolean;
  /** The document says that a 2xx reply may report an error. */
  hasEnvelope: boolean;
  replyFormat: ReplyFormat;
  trustDeclarations: boolean;
  refusals: readonly RefusalRule[] | undefined;
  succeeded: Succeeded | undefined;
  reference: Reference | undefined;
}

/** Statuses by which HTTP says that the request was not carried out. */
const refusedStatuses: Record<number, ErrorCode> = {
  400: "INVALID_ARGUMENT",
  401: "FORBIDDEN",
  402: "CONFLICT",
  403: "FORBIDDEN",
  404: "CONFLICT",
  405: "CONFLICT",
  409: "CONFLICT",
  410: "CONFLICT",
  412: "CONFLICT",
  413: "INVALID_ARGUMENT",
  414: "INVALID_ARGUMENT",
  415: "INVALID_ARGUMENT",
  422: "INVALID_ARGUMENT",
  428: "INVALID_ARGUMENT",
  429: "RATE_LIMITED",
  431: "INVALID_ARGUMENT",
};

const notConfirmed = "The system accepted the request (HTTP 202), and has not said that it is done.";

function retryAfterMs(headers: Headers): number | undefined {
  const header = headers.get("retry-after");
  if (header === null) return undefined;
  const waitMs = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Number.isNaN(waitMs) ? undefined : Math.max(0, waitMs);
}

/** JSON is written out afresh, so that a pattern and a reader find 余额不足 where the system sent `\u4f59…`. */
function wordsOf(text: string): string {
  const data = /\\u/.test(text) ? dataOfText(text) : text;
  return typeof data === "string" ? data : JSON.stringify(data);
}

/** The service's own word that nothing happened. */
function declaredRefusal({ headers }: Response, text: string): Refusal | undefined {
  const declared = headers.get("countersign-refusal");
  if (declared === null) return undefined;
  const body = dataOfText(text);
  const message = isRecord(body) && typeof body.detail === "string" ? body.detail : wordsOf(text);
  const code = errorCodes.find((known) => known === declared) ?? "CONFLICT";
  return refuse(code, shownText(message), { retryAfterMs: retryAfterMs(headers) });
}

function ruledRefusal({ refusals }: ReplyRules, text: string, status: number): Refusal | undefined {
  return configuredRefusal(refusals, wordsOf(text), status) ?? configuredRefusal(refusals, text, status);
}

function failure({ status, headers }: Response, text: string, rules: ReplyRules, { attempt }: Context): Error {
  const details = { retryAfterMs: retryAfterMs(headers) };
  const said = shownText(`HTTP ${status} ${wordsOf(text)}`.trim());
  // This is how a target that deduplicates says that it is still at work on the first request.
  if (status === 409 && rules.isIdempotent && attempt > 1)
    return refuse("CONFLICT", said, { ...details, retryable: true });
  const ruled = ruledRefusal(rules, text, status);
  if (ruled) return ruled;
  const code = refusedStatuses[status];
  if (code) return refuse(code, said, details);
  const isLost = status >= 500 || status === 408 || status === 499;
  if (rules.isChange) return isLost || status < 400 ? new Error(said) : answeredError(said);
  if (status >= 400 && status < 500)
    return refuse(isLost || status === 425 ? "UNAVAILABLE" : "CONFLICT", said, details);
  const message = `The system behind this tool answered HTTP ${status}.`;
  return refuse("UNAVAILABLE", message, { ...details, retryable: isLost, cause: new Error(said) });
}

/** The page may not be the API's, so it is no answer: it shows neither that a change was made nor that it wasn't. */
function pageFailure(status: number, text: string, rules: ReplyRules): Error {
  const ruled = ruledRefusal(rules, text, status);
  if (ruled) return ruled;
  const message = `The system behind this tool answered HTTP ${status} with a web page, which its OpenAPI document does not describe. It may be a sign-in page.`;
  const cause = new Error(shownText(`${message} ${text}`));
  return rules.isChange ? cause : refuse("UNAVAILABLE", message, { retryable: false, cause });
}

/** Throws if a 2xx reply reports an error. */
function judge(status: number, { text }: Content, rules: ReplyRules, { input, principal }: Context): void {
  // Some back ends call their JSON text/plain.
  const result = text === "" ? null : dataOfText(text);
  let isGood: boolean;
  try {
    isGood = rules.succeeded?.({ input, principal, status, result }) ?? !reportsError(result, rules.isChange, input);
  } catch (error) {
    // The request has been sent, so a rule that fails must not pass for a refusal.
    const cause = (error as Error).cause ?? (error as Error).message;
    throw new Error(`The "succeeded" rule failed on the reply HTTP ${status} ${shownText(text)}: ${cause}`);
  }
  if (isGood === true) return;
  throw ruledRefusal(rules, text, status) ?? answeredError(text === "" ? `HTTP ${status}` : shownText(wordsOf(text)));
}

function jobOf(reference: Reference, { text }: Content, { input, principal, idempotencyKey }: Context): Accepted {
  try {
    const result = text === "" ? null : dataOfText(text);
    return accepted({ reference: referenceOf(reference({ input, principal, idempotencyKey, result })) });
  } catch (error) {
    // The job has started, so a rule that fails must not pass for a refusal.
    throw new Error(`The "reference" rule failed on the reply ${shownText(text)}: ${(error as Error).cause ?? error}`);
  }
}

function unread(error: unknown, status: number, rules: ReplyRules): unknown {
  if (!rules.isChange) {
    throw error instanceof ReplyTooLarge
      ? refuse("INVALID_ARGUMENT", `${error.message} Ask for less.`)
      : unreachable(error);
  }
  if (rules.succeeded || rules.hasEnvelope || (status === 202 && rules.reference)) throw error;
  // The status has already said that the change was made, and losing the body doesn't unsay it.
  return { status, note: "The reply's body could not be read.", ...(status === 202 && { notConfirmed }) };
}

/** The tool's result. It throws a refusal, an answered error or, where the outcome is lost, a plain error. */
export async function resultOf(response: Response, rules: ReplyRules, context: Context): Promise<unknown> {
  const { status, ok } = response;
  const content = await readContent(response).catch((error: unknown) => ({ error, output: undefined, text: "" }));
  const declared = rules.trustDeclarations && declaredRefusal(response, content.text);
  if (declared) throw declared;
  if (!ok) throw failure(response, content.text, rules, context);
  if (isStrayPage(rules.replyFormat, response.headers, "error" in content ? undefined : content.text)) {
    throw pageFailure(status, content.text, rules);
  }
  if ("error" in content) return unread(content.error, status, rules);
  const { output } = content;
  // A download has no envelope: its errors come as JSON in its place.
  if (output === undefined || content.text !== "") judge(status, content, rules, context);
  if (status !== 202 || !rules.isChange) return output === undefined ? { status } : output;
  if (rules.reference) return jobOf(rules.reference, content, context);
  return isRecord(output) && content.text !== "" ? { ...output, notConfirmed } : { status, body: output, notConfirmed };
}
