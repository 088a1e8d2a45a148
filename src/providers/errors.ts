import { ModelError, type ModelErrorKind } from "../core/model/codec.ts";
import { isRecord } from "../core/model/json.ts";
import { recordsOf, type Wire } from "./reading.ts";

const contextFull =
  /context[_ ](length|window|size)|maximum context|(prompt|input) is too long|request_too_large|exceeded model token limit|range of input length|input token count|prompt exceeds max length|prompt ?超长|prompt tokens too long|exceeds? max message tokens/i;
const noCredit =
  /insufficient[_ ](quota|balance)|billing_error|arrearage|credit balance|余额不足|欠费|AccountOverdue|exceeded_current_quota/i;
const filtered =
  /data_?inspection_?failed|content_filter|content_policy|content exists risk|SensitiveContent|may contain (inappropriate|sensitive)|敏感内容/i;
const filteredOutput = /(?<!or )output (\w+ )?may contain (inappropriate|sensitive)/i;
const qwen = /aliyun|alibabacloud|dashscope|qwen|allocated quota/i;
const keyLike = /\bBearer\s+\S+|\b(sk|gsk|xai)[-_][\w*.-]{6,}|\bAIza[\w-]{20,}|(?<=[?&]key=)[^&\s]+/g;

function kindOf(status: unknown, words: string, server: string): ModelErrorKind {
  // Qwen reports its limit on tokens a minute with the code, and even the sentence, of OpenAI's empty account.
  if (/insufficient_quota/.test(words) && qwen.test(`${words} ${server}`) && !/\bfree\b/i.test(words))
    return "rate_limited";
  // Gemini answers a wrong key with 400.
  if (/API key not valid|API_KEY_INVALID/.test(words)) return "unauthorized";
  // An empty account answers 429, but waiting does not help.
  if (status === 401 || status === 402 || status === 403 || noCredit.test(words)) return "unauthorized";
  if (status === 429) return "rate_limited";
  if (status === 413 || contextFull.test(words)) return "context_full";
  // In a stream, a content filter's error has no status, or one that the client made up.
  if (filtered.test(words)) return "bad_request";
  // llama.cpp answers 500 when its model can't see.
  if (/image input is not supported/.test(words)) return "bad_request";
  if (typeof status === "number" && status >= 400) {
    return status >= 500 || status === 408 || status === 409 ? "unavailable" : "bad_request";
  }
  if (/rate[_ ]limit/i.test(words)) return "rate_limited";
  if (/authentication|permission_error|api[_ ]key/i.test(words)) return "unauthorized";
  return /invalid_(request|prompt)|not_found_error|streaming is required/i.test(words) ? "bad_request" : "unavailable";
}

function retryAfterMs(fields: Wire): number | undefined {
  const headers: Wire = fields.headers ?? fields.responseHeaders ?? {};
  const { retryDelay } = recordsOf((fields.error ?? fields).details).find((detail) => detail.retryDelay) ?? {};
  const header = (name: string): string =>
    String((typeof headers.get === "function" ? headers.get(name) : headers[name]) ?? "");
  const waits = [
    Number.parseFloat(header("retry-after-ms")),
    Number.parseFloat(header("retry-after")) * 1000,
    Date.parse(header("retry-after")) - Date.now(),
    // Gemini gives the wait in the body, as "37s".
    Number.parseFloat(retryDelay) * 1000,
  ];
  return waits.find((waitMs) => waitMs >= 0);
}

/**
 * Classifies what a client threw, or an error in a response's body. Servers quote the key in some messages, so it is
 * removed, and the original is not kept as the cause. `server` is whatever names the provider: its address or model.
 */
export function modelError(error: unknown, secrets: readonly unknown[] = [], server = ""): ModelError {
  const fields = isRecord(error) ? error : { message: String(error) };
  const status = fields.status ?? fields.statusCode ?? fields.code;
  const original = typeof fields.message === "string" ? fields.message : "The provider reported an error.";
  let message = original;
  for (const secret of secrets) {
    if (typeof secret === "string" && secret.length >= 4) message = message.replaceAll(secret, "[redacted]");
  }
  message = message.replace(keyLike, "[redacted]").slice(0, 1000).toWellFormed();
  if (error instanceof ModelError) return new ModelError(error.kind, message, { retryAfterMs: error.retryAfterMs });
  return new ModelError(kindOf(status, `${fields.code} ${fields.type} ${original}`, server), message, {
    retryAfterMs: retryAfterMs(fields),
  });
}

/** Whether a content filter stopped what the model wrote. Qwen says so with an error, where others give a finish reason. */
export function isRefusedAnswer({ kind, message }: ModelError): boolean {
  return kind === "bad_request" && filteredOutput.test(message);
}

/**
 * The `openai` client keeps only the `error` field of a failed response, so Gemini's `[{ error }]` and vLLM's bare
 * object would reach us as "400 status code (no body)". No request option gives the body, so this gives a copy of the
 * client that unwraps them. A subclass or a wrapped client is given back as it is: a copy would lose what the host added.
 */
export function keepingErrorBodies(client: Wire): Wire {
  // A client with no key holds a token, which each copy would ask for again.
  if (typeof client.withOptions !== "function" || !client.apiKey) return client;
  const isSubclass = Object.getPrototypeOf(client.constructor) !== Function.prototype;
  const isPatched = Object.keys(client).some((name) => typeof client.constructor.prototype[name] === "function");
  if (isSubclass || isPatched) return client;
  const copy = client.withOptions({});
  if (copy.chat.completions.create !== client.chat.completions.create) return client;
  const { makeStatusError } = copy;
  return Object.assign(copy, {
    apiKey: client.apiKey,
    makeStatusError(status: unknown, body: unknown, ...rest: unknown[]): unknown {
      const [first] = [body].flat();
      return makeStatusError.call(copy, status, isRecord(first) && !first.error ? { error: first } : first, ...rest);
    },
  });
}
