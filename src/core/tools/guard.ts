import type { Clock } from "../model/clock.ts";
import { type CallError, isRefusal, type Refusal, refuse } from "../model/errors.ts";
import type { Awaitable } from "../model/json.ts";
import type { Limits } from "../model/limits.ts";
import { messageOf, say } from "../model/text/phrase.ts";
import type { Phrase } from "../model/text/reader.ts";
import type { Mask } from "../results/masks.ts";
import { mapText, toJson } from "../results/normalise.ts";
import { redactText } from "../results/redact.ts";

export interface GuardServices {
  /** Names the rules in force. */
  revision?: string;
  clock: Clock;
  limits: Limits;
}

const longestMessage = 2000;
const mostIssues = 20;

/** Faults here usually pass: these functions reach out to another system. */
const lookups = new Set(["load", "principal", "credentials"]);

function refusalFor(name: string, cause: unknown): Refusal {
  if (isRefusal(cause)) return cause;
  return lookups.has(name)
    ? refuse("UNAVAILABLE", say("lookup_failed", { name }), { cause })
    : refuse("INTERNAL", say("step_failed", { name }), { cause });
}

/** Runs one of the host's or a tool's functions. A refusal, a throw and a hang all end as a thrown refusal. */
export async function guard<Value>(
  services: GuardServices,
  name: string,
  run: () => Awaitable<Value | Refusal>,
): Promise<Value> {
  let value: Awaitable<Value | Refusal>;
  try {
    value = run();
    if (typeof (value as PromiseLike<unknown> | undefined)?.then === "function") {
      value = await withinLimit(services, name, value as PromiseLike<Value | Refusal>);
    }
  } catch (cause) {
    throw refusalFor(name, cause);
  }
  if (isRefusal(value)) throw value;
  return value as Value;
}

function withinLimit<Value>(
  { clock, limits }: GuardServices,
  name: string,
  pending: PromiseLike<Value>,
): Promise<Value> {
  return new Promise((resolve, reject) => {
    const cancel = clock.after(limits.guardMs, () =>
      reject(refuse("TIMEOUT", say("step_timed_out", { name, ms: limits.guardMs }))),
    );
    pending.then(resolve, reject).then(cancel);
  });
}

/** For `validate` and `check`. A `false` or a message, returned in place of a refusal, must not let the call through. */
export async function passes(services: GuardServices, name: "validate" | "check", run: () => unknown): Promise<void> {
  const answer = await guard(services, name, run);
  if (answer === undefined || answer === null || answer === true) return;
  const cause = `"${name}" returned ${typeof answer === "object" ? "an object" : String(answer)}, not refuse(...).`;
  throw refuse(name === "validate" ? "INVALID_ARGUMENT" : "CONFLICT", say("step_refused", { name }), { cause });
}

/** Lets a refusal be handled as a value, and anything else go on up. */
export function asRefusal(error: unknown): Refusal {
  if (isRefusal(error)) return error;
  throw error;
}

export function errorFor(
  services: { masks: readonly Mask[] },
  callId: string,
  refusal: Refusal,
  secrets?: readonly string[],
): CallError {
  const clean = (text: string): string =>
    redactText(String(text).slice(0, 16 * longestMessage), { secrets, masks: services.masks })
      .slice(0, longestMessage)
      .toWellFormed();
  const { code, retryable, issues, retryAfterMs } = refusal;
  const error: CallError = { code, message: clean(refusal.message), retryable, traceId: callId };
  const phrase = refusal.phrase && (mapText(toJson(refusal.phrase), clean) as unknown as Phrase);
  // A secret may be recognised only in the whole sentence. Its values would still hold it, so they are dropped then.
  if (phrase && messageOf(phrase) === error.message) error.phrase = phrase;
  if (issues) {
    error.issues = issues
      .slice(0, mostIssues)
      .map(({ path, message }) => ({ path: clean(path), message: clean(message) }));
  }
  if (retryAfterMs !== undefined) error.retryAfterMs = retryAfterMs;
  if (refusal.connect) error.connect = refusal.connect;
  return error;
}
