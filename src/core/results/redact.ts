import type { SecretRules } from "../model/alteration.ts";
import type { Call } from "../model/call.ts";
import type { Json } from "../model/json.ts";
import { type CleanOptions, clean } from "./clean.ts";
import { toJson } from "./normalise.ts";
import { isReached, pathsOf, type Rests, stepInto } from "./paths.ts";
import { namesSecret } from "./secret-names.ts";
import { redacted } from "./secrets.ts";
import { clip } from "./text.ts";

export { checkMasks, type Mask, maskNames } from "./masks.ts";

const longestCause = 2000;
const deepestCause = 4;

/** A copy without secrets, and with the masks applied, for a log or a view. */
export function redact(value: Json, options?: CleanOptions): Json {
  return clean(value, options).value;
}

export function redactText(text: string, options?: CleanOptions): string {
  return clean(text, options).value as string;
}

/**
 * Arguments as an approver sees them. Only a field's name, or the tool's `hide`, hides a value. If its shape could,
 * a model could hide any text by making it look like a secret.
 */
export function redactFields(args: Json, rules?: SecretRules): Json {
  const visit = (value: Json, name: string, keep: Rests, hide: Rests): Json => {
    if (value === null || value === "") return value;
    if (isReached(hide)) return redacted;
    if (typeof value !== "object") {
      return typeof value !== "boolean" && !isReached(keep) && namesSecret(name) ? redacted : value;
    }
    const below = (field: Json, step: string | number): Json =>
      visit(field, typeof step === "number" ? name : step, stepInto(keep, step), stepInto(hide, step));
    if (Array.isArray(value)) return value.map(below);
    return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, below(field, key)]));
  };
  const { keep, hide } = pathsOf(rules);
  return visit(args, "", keep, hide);
}

/** Whether `redactFields` hides the value at a dotted path, whose nearest property is `name`. */
export function isHiddenArgument(path: string, name: string, rules?: SecretRules): boolean {
  const steps = path.split(".").map((step) => (/^\d+$/.test(step) ? Number(step) : step));
  const { keep, hide } = pathsOf(rules);
  return isReached(steps.reduce(stepInto, hide)) || (namesSecret(name) && !isReached(steps.reduce(stepInto, keep)));
}

/** A call's arguments for a view or the audit trail, where text that has the shape of a secret is hidden too. */
export function redactArguments(call: Pick<Call, "arguments" | "hidden">): Json {
  return redact(call.arguments, { rules: { hide: call.hidden } });
}

/** Whether `args` pass on a stand-in for a secret, which `source` did not hold of its own. */
export function carriesRedaction(args: unknown, source: unknown): boolean {
  const holds = (value: unknown): boolean => JSON.stringify(toJson(value)).includes(redacted);
  return holds(args) && !holds(source);
}

/** What an operator needs to know of a thrown value: its causes, and where it was thrown. Never throws. */
export function describeCause(error: unknown, secrets: readonly string[] = []): string {
  try {
    const parts: string[] = [];
    let cause = error;
    do {
      parts.push(describeOne(cause));
      cause = cause instanceof AggregateError ? cause.errors[0] : cause instanceof Error ? cause.cause : undefined;
    } while (cause !== undefined && parts.length < deepestCause);
    // Redacted before it is cut, since half a secret would no longer be recognised.
    return clip(redactText(parts.join("; caused by "), { secrets }), longestCause).toWellFormed();
  } catch {
    return "A value that could not be described.";
  }
}

/** A thrown value for the host's log: its name, message, stack and causes, without an attached request. Never throws. */
export function withoutSecrets(error: unknown, secrets: readonly string[], depth = 0): Error {
  try {
    if (!(error instanceof Error)) return new Error(describeCause(error, secrets));
    const copy = new Error(redactText(String(error.message), { secrets }));
    Object.assign(copy, { name: error.name, stack: redactText(String(error.stack), { secrets }) });
    if (error.cause !== undefined && depth < deepestCause) copy.cause = withoutSecrets(error.cause, secrets, depth + 1);
    return copy;
  } catch {
    return new Error(describeCause(error, secrets));
  }
}

function describeOne(cause: unknown): string {
  if (typeof cause !== "object" || cause === null) return String(cause);
  if (!(cause instanceof Error)) return JSON.stringify(redact(toJson(cause)));
  const { code, status } = cause as { code?: unknown; status?: unknown };
  const labels = [code, status].filter((label) => typeof label === "string" || typeof label === "number");
  const place = /\n +at [^\n]{0,400}?([^\s/\\(]{1,100}:\d+):\d+\)?$/m.exec(cause.stack?.slice(-4000) ?? "")?.[1];
  const notes = [...labels, ...(place ? [`thrown in ${place}`] : [])];
  return `${cause.name}: ${cause.message}${notes.length > 0 ? ` (${notes.join(", ")})` : ""}`;
}
