import type { Json } from "../model/json.ts";
import { applyMask, checkMasks, type Mask } from "./masks.ts";
import { mapText, toJson } from "./normalise.ts";
import { isSecretField, redacted, removeSecrets } from "./secrets.ts";
import { clip } from "./text.ts";

export { checkMasks, type Mask, maskNames } from "./masks.ts";

export interface RedactOptions {
  /** Values known to be secret, such as an attempt's credentials. They are removed wherever they appear. */
  secrets?: readonly string[];
  masks?: readonly Mask[];
}

/** Anything shorter would match ordinary text. */
const shortestSecret = 4;
const longestCause = 2000;
const deepestCause = 4;

/** A copy without tokens, passwords, connection strings or stack traces, and with the masks applied. */
export function redact(value: Json, options: RedactOptions = {}): Json {
  const clean = cleanerFor(options);
  const checksNumbers = Boolean(options.masks?.length || options.secrets?.length);
  return mapText(value, clean, (key, field) => {
    if (isSecretField(key, field)) return redacted;
    if (typeof field === "number" && checksNumbers && Number.isInteger(field)) {
      const cleaned = clean(String(field));
      if (cleaned !== String(field)) return cleaned;
    }
    return undefined;
  });
}

/** A copy without the values of fields that are named as secrets. All other text stays. */
export function redactFields(value: Json): Json {
  return mapText(
    value,
    (text) => text,
    (key, field) => (isSecretField(key, field) ? redacted : undefined),
  );
}

/** Whether `args` pass on a stand-in for a secret, which `source` did not hold of its own. */
export function carriesRedaction(args: unknown, source: unknown): boolean {
  const holds = (value: unknown): boolean => JSON.stringify(toJson(value)).includes(redacted);
  return holds(args) && !holds(source);
}

export function redactText(text: string, options: RedactOptions = {}): string {
  return cleanerFor(options)(text);
}

function cleanerFor({ secrets = [], masks = [] }: RedactOptions): (text: string) => string {
  if (secrets.length === 0 && masks.length === 0) return removeSecrets;
  checkMasks(masks);
  const spellings = [...new Set(secrets.flatMap(spellingsOf))].sort((a, b) => b.length - a.length);
  return (text) => {
    const withoutKnown = spellings.reduce((rest, spelling) => rest.replaceAll(spelling, redacted), text);
    return masks.reduce(applyMask, removeSecrets(withoutKnown)).toWellFormed();
  };
}

/** The forms in which a target is likely to echo a secret. */
function spellingsOf(secret: string): string[] {
  if (secret.length < shortestSecret) return [];
  const bare = secret.replace(/^(?:Bearer|Basic) (?=.{4})/, "").toWellFormed();
  const base64 = Buffer.from(bare).toString("base64").replace(/=+$/, "");
  return [secret, bare, encodeURIComponent(bare), JSON.stringify(bare).slice(1, -1), base64];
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

function describeOne(cause: unknown): string {
  if (typeof cause !== "object" || cause === null) return String(cause);
  if (!(cause instanceof Error)) return JSON.stringify(redact(toJson(cause)));
  const { code, status } = cause as { code?: unknown; status?: unknown };
  const labels = [code, status].filter((label) => typeof label === "string" || typeof label === "number");
  const place = /\n +at [^\n]{0,400}?([^\s/\\(]{1,100}:\d+):\d+\)?$/m.exec(cause.stack?.slice(-4000) ?? "")?.[1];
  const notes = [...labels, ...(place ? [`thrown in ${place}`] : [])];
  return `${cause.name}: ${cause.message}${notes.length > 0 ? ` (${notes.join(", ")})` : ""}`;
}
