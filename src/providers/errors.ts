import { ModelError, type ModelErrorKind } from "../core/model/codec.ts";
import { isRecord } from "../core/model/json.ts";

const contextFull =
  /context[_ ](length|window|size)|maximum context|(prompt|input) is too long|request_too_large|exceeded model token limit|range of input length|input token count|prompt exceeds max length/i;
const noCredit = /insufficient[_ ](quota|balance)|billing_error|arrearage|credit balance/i;
const keyLike = /\bBearer\s+\S+|\b(sk|gsk|xai)[-_][\w*.-]{6,}|\bAIza[\w-]{20,}|(?<=[?&]key=)[^&\s]+/g;

function kindOf(status: unknown, words: string): ModelErrorKind {
  // An empty account answers 429, but waiting does not help.
  if (status === 401 || status === 402 || status === 403 || noCredit.test(words)) return "unauthorized";
  if (status === 429) return "rate_limited";
  if (status === 413 || contextFull.test(words)) return "context_full";
  if (typeof status === "number" && status >= 400) {
    return status >= 500 || status === 408 || status === 409 ? "unavailable" : "bad_request";
  }
  if (/rate[_ ]limit/i.test(words)) return "rate_limited";
  if (/authentication|permission_error|api[_ ]key/i.test(words)) return "unauthorized";
  return /invalid_(request|prompt)|not_found_error|streaming is required/i.test(words) ? "bad_request" : "unavailable";
}

function retryAfterMs(headers: unknown): number | undefined {
  if (!isRecord(headers)) return undefined;
  const header = (name: string): string =>
    String((typeof headers.get === "function" ? headers.get(name) : headers[name]) ?? "");
  const waits = [
    Number.parseFloat(header("retry-after-ms")),
    Number.parseFloat(header("retry-after")) * 1000,
    Date.parse(header("retry-after")) - Date.now(),
  ];
  return waits.find((waitMs) => waitMs >= 0);
}

/**
 * Classifies what a client threw, or an error in a response's body. Servers quote the key in some messages, so it is
 * removed, and the original is not kept as the cause.
 */
export function modelError(error: unknown, secrets: readonly unknown[] = []): ModelError {
  const fields = isRecord(error) ? error : { message: String(error) };
  const status = fields.status ?? fields.statusCode ?? fields.code;
  const original = typeof fields.message === "string" ? fields.message : "The provider reported an error.";
  let message = original;
  for (const secret of secrets) {
    if (typeof secret === "string" && secret.length >= 4) message = message.replaceAll(secret, "[redacted]");
  }
  message = message.replace(keyLike, "[redacted]").slice(0, 1000).toWellFormed();
  if (error instanceof ModelError) return new ModelError(error.kind, message, { retryAfterMs: error.retryAfterMs });
  return new ModelError(kindOf(status, `${fields.code} ${fields.type} ${original}`), message, {
    retryAfterMs: retryAfterMs(fields.headers ?? fields.responseHeaders),
  });
}
