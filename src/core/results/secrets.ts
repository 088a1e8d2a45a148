import type { Json } from "../model/json.ts";

export const redacted = "[redacted]";

// Every pattern here starts with a literal or at a boundary, and cannot rescan what it has passed: time is linear.

const secretName =
  /(?:pass(?:word|wd|phrase|code)s?(?:hash)?|^pass|pwd|secrets?|(?:api|private|secret|access|signing|encryption|account|master)keys?|^(?:proxy)?authorization|^(?:set)?cookie|connectionstring|^dsn|^credentials?|^jwt|^bearer|^cv[vc]2?|密码|密钥|秘钥|口令|私钥|令牌)$/;
/** Tokens that a model needs in order to go on, and that open nothing. */
const harmlessToken = /(?:page|paging|pagination|next|prev|previous|continuation|cursor|sync|delta|idempotency)token$/;

/** Whether a field's name says that its value is a secret. */
export function isSecretField(key: string, value: Json): boolean {
  if (value === null || value === "" || typeof value === "boolean" || key.length > 128) return false;
  if (!/pass|pwd|secret|key|auth|cookie|conn|dsn|cred|jwt|bearer|cv|token|[密秘口私令]/i.test(key)) return false;
  const name = key.toLowerCase().replace(/[\s_.-]/g, "");
  if (name.endsWith("token")) {
    // A count of tokens, or a currency's ticker, is business data.
    return typeof value === "string" && !harmlessToken.test(name) && !(name === "token" && /^[A-Z]{2,5}$/.test(value));
  }
  if (name === "pass" || name === "authorization") return typeof value === "string";
  return secretName.test(name);
}

const tokenShapes = new RegExp(
  `(?<![A-Za-z\\d_-])(?:${[
    /eyJ[\w-]{8,}\.[\w-]{2,}\.[\w-]*/,
    /sk-(?=[\w-]{0,80}[\dA-Z])[\w-]{16,}/,
    /[sr]k_(?:live|test)_\w{8,}/,
    /(?:whsec|gh[pousr]|github_pat|npm|hf|shp(?:at|ss))_(?=\w{0,40}[\dA-Z])\w{20,}/,
    /(?:glpat|xox[abeprs]|xapp)-[\w-]{10,}/,
    /(?:AKIA|ASIA)[A-Z\d]{16}\b/,
    /(?:LTAI|AKID)[A-Za-z\d]{12,}/,
    /AIza[\w-]{30,}/,
    /ya29\.[\w-]{20,}/,
    /SG\.[\w-]{16,}\.[\w-]{16,}/,
  ]
    .map((shape) => shape.source)
    .join("|")})`,
  "g",
);
const privateKey = /-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----[\s\S]*?(?:-----END [A-Z ]{1,50}-----|$)/g;
const connectionString =
  /\b(?:jdbc:[a-z\d:]{2,30}|postgres(?:ql)?|mysql|mariadb|mongodb|rediss?|amqps?|mssql|sqlserver|oracle|clickhouse)(?:\+\w{1,20})?:\/\/[^\s"'<>\\]+/gi;
const passwordInUrl = /(:\/\/)[^\s/:@"'<>]{0,256}:[^\s/"'<>]{1,512}@/g;
const authorisation = /\b(Bearer|Basic)( +)(?=[\w.~+/-]{0,200}(?:[\d_=]|[a-z][A-Z]|-\w{1,40}-))[\w.~+/-]{8,}=*/g;
const secretHeader = /\b((?:authorization|cookie): ?)(?=bearer |basic |token |digest |[\w.-]{1,64}=)[^\r\n"'\\]+/gi;
const assignment =
  /((?:pass(?:word|wd|phrase)|pwd|secret|token|(?:api|private|secret|access|account)[ _-]?key|[?&](?:sig|signature|x-amz-signature|key)(?==)|密码|密钥|口令)\\?["']?[ \t]{0,4}[:=：][ \t]{0,4})(\\?"[^"\\\r\n]{1,4096}|'[^'\r\n]{1,4096}|[^\s"'\\&,;<>{[，。；][^\s"'\\&,;<>，。；]*)/gi;
const stackFrames = new RegExp(
  [
    /(?:(?:\n|\\n)[ \t]{1,16}at [^\n"]{1,400}?(?:[A-Za-z>]:\d+(?::\d+)?\)?|\((?:native|<anonymous>|Native Method|Unknown Source|index \d+)\)|:line \d+)(?: \{)?\r?(?=\n|\\n|"|$)){1,200}/,
    /Traceback \(most recent call last\):(?:\r?\n[ \t][^\n]*){1,400}/,
    /goroutine \d+ \[running\]:(?:\n[^\n]{1,400}\n\t[^\n]*){1,200}/,
  ]
    .map((form) => form.source)
    .join("|"),
  "g",
);
const mayHoldSecret = /[:=：_-]|Bearer|Basic|eyJ|A[KS]I|LTAI|AIza|ya29|SG\.|\sat /;

/** Removes what looks like a token, a password, a connection string or a stack trace. */
export function removeSecrets(text: string): string {
  if (text.length < 5 || !mayHoldSecret.test(text)) return text;
  return text
    .replace(privateKey, redacted)
    .replace(stackFrames, " [stack trace removed]")
    .replace(connectionString, redacted)
    .replace(passwordInUrl, `$1${redacted}@`)
    .replace(secretHeader, `$1${redacted}`)
    .replace(authorisation, (match, scheme: string, space: string) =>
      scheme === "Basic" && !Buffer.from(match.slice(6), "base64").includes(":") ? match : scheme + space + redacted,
    )
    .replace(tokenShapes, redacted)
    .replace(assignment, hideAssigned);
}

function hideAssigned(match: string, label: string, value: string, at: number, text: string): string {
  const quote = /^\\?["']/.exec(value)?.[0] ?? "";
  const secret = value.slice(quote.length);
  if (quote === "" && /^(?:true|false|null|none)\b/i.test(secret)) return match;
  if (/^token/i.test(label)) {
    const prefix = /\w*$/.exec(text.slice(Math.max(0, at - 24), at).replace(/[ -]$/, ""))?.[0];
    if (!isSecretField(`${prefix}token`, secret) || /^\d{1,7}\b/.test(secret)) return match;
  }
  if (/^[?&]key/i.test(label) && secret.length < 20) return match;
  return label + quote + redacted;
}
