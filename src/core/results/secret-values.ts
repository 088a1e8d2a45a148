import { isVagueName, kindOfName, type NameKind, wordsOf } from "./secret-names.ts";

/** Only the start of a value is judged, so that a long one costs no more than a short one. */
const judged = 256;

const reference =
  /^(?:\$\{.*|\$\(.*|\$(?:[A-Z_][A-Z\d_]*|[a-z_]+(?:[A-Z][a-z]+)*|\d|env:\w+)|\{\{.*|[#%]?\{[\w.:![\]'"() -]*\}|\{%.*%\}|<%.*|<[\w .:/|'\u4e00-\u9fff-]+>(?::<[\w -]+>)?|(?:%[a-z]\W?)+|%\(\w+\)s|%\w+%|@\w+@|#[a-z-]+|:[a-z_]+(?::.*)?|__\w+__|\[[a-z _-]+\]|(?:env|file|vault|op|arn|secretref):[\w/].*|(?:process\.env|os\.environ)\b.*)$/s;
const interpolation = /\$\{[A-Za-z_][\w.]*[}:([]|\{\{ ?[\w.]+ ?\}\}|\{[a-z_][a-z_.]{2,}\}/;
const blank =
  /^(?:[\w:-]{0,12}?(?:[*•●]{3,}|x{4,}|X{4,}|\.{3}|…)[\w*•●.-]{0,40}|x+|X+|\W{1,3}|\[(?:redacted|masked|REDACTED|FILTERED)\])$/;
const regularExpression = /^(?:qr[/{]|\^?\[[^\]]*(?:a-z|A-Z|0-9)[^\]]*\][+*{]|(?:\\x[\da-fA-F]{2}){2})/;
const toFillIn =
  /^(?:your|insert|enter|replace|put)(?:[-_ ][a-z_ -]+|(?:api|pass|secret|access|client|token)[a-z]*)$|^[a-z_-]+[-_]here$/i;
const typeOrState =
  /^(?:str(?:ing)?|text|number|int(?:eger)?|bool(?:ean)?|bytes?|object|any|unknown|varchar|true|false|[yn01]|yes|no|on|off|null|nil|none|undefined|void|n\/a|required|optional|empty|hidden|redacted|set|unset|missing|invalid|incorrect|expired|changed|unchanged|ok|read|write|enabled|disabled)\??$/i;
const functionWord =
  /(?:^| )(?:the|an?|is|are|was|be|to|of|for|or|and|not|must|should|your|you|in|if|with|at|has|from|please|see|below|above|characters?|required|password|key|token|secret)(?:[ .,:!?]|$)/i;

export function isProse(value: string): boolean {
  if (/[^\0-\x7f]/.test(value) && !/[!-~]{4}|[a-z]\d/.test(value)) return true;
  if (/^\p{Script=Han}{2}.*\p{Script=Han}[。！？]?$/u.test(value)) return true;
  return value.includes(" ") && (functionWord.test(value) || /^\p{Lu}\p{Ll}+(?: [\p{L}'’,-]+)+[.:!?]?$/u.test(value));
}

/** The share of its letters and digits that are in runs that could be words. */
function wordShare(value: string): number {
  const pieces = value.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g) ?? [];
  const isWord = (piece: string): boolean =>
    piece.length >= 3 && piece.length <= 20 && /[aeiouy]/i.test(piece) && !/[^aeiouy]{5}/i.test(piece);
  return pieces.filter(isWord).join("").length / Math.max(1, pieces.join("").length);
}

/** Letters of both cases that make no words. */
export function isJumbled(value: string): boolean {
  return /^[A-Za-z]{8,64}$/.test(value) && /[a-z][A-Z]/.test(value) && wordShare(value) < 0.6;
}

export function isLongAndRandom(whole: string): boolean {
  const value = whole.slice(0, judged);
  if (value.length < 16 || !/^[!-~]+$/.test(value) || value.includes("://") || /^[.~]?\/[a-z]+\//.test(value))
    return false;
  const runs = value.match(/[A-Za-z\d]{12,}/g) ?? [];
  if (runs.some((run) => (run.match(/\d+/g)?.length ?? 0) >= 2 && /[a-z]/i.test(run))) return true;
  return (runs.length > 0 || /[a-z]\d|\d[a-z]/i.test(value)) && wordShare(value) < 0.75;
}

/** A reference to a variable, a blank to fill in, a pattern, a type or a state: it stands where a secret would. */
export function standsForSecret(whole: string): boolean {
  const value = whole.slice(0, judged);
  return [reference, interpolation, blank, regularExpression, toFillIn, typeOrState].some((pattern) =>
    pattern.test(value),
  );
}

/** `ACCESS_TOKEN = "access_token"`, `apiKey: "OPENAI_API_KEY"`, `password: "Password"`. */
function isName(value: string, name: string): boolean {
  if (/^[\w.]*PrivateKey$/.test(value)) return true;
  if (!/^[A-Za-z_][A-Za-z_.:-]*$/.test(value) || kindOfName(value.replace(/:$/, "")) === undefined) return false;
  const words = wordsOf(value);
  return (
    /^[A-Z]+(?:_[A-Z]+)+$|^[Xx]-|^[A-Z][a-z]+:?$/.test(value) || (wordsOf(name).endsWith(words) && words !== "secret")
  );
}

/** A contract's address, a payment token, or a Feishu document's. */
const businessToken = /^(?:0x[\da-fA-F]{40}$|b?tok_|(?:doc|dox|sht|bas|fld|box|wik|bmn)(?:cn|us)[A-Za-z\d]{18,26}$)/;
const scheme =
  /^(?:Bearer|Basic|Token|Bot|ApiKey|Api-Key|Key|OAuth|Digest|Negotiate|NTLM|SSWS|DPoP|[A-Z\d]+-HMAC-SHA\d+) +/i;

function isAuthorization(value: string): boolean {
  const given = value.replace(scheme, "");
  if (given === value) return isLongAndRandom(value);
  if (standsForSecret(given)) return false;
  if (given.includes(" ")) return /^\w+=\S/.test(given);
  return given.length >= 4 && !/^[A-Za-z_.-]*(?:token|key|credentials?|auth\w*|jwt|header|realm=?)\W?$/i.test(given);
}

/** An order's number: a word, a date and a counter. */
const serialNumber = /^[A-Za-z_:-]{0,32}20\d\d(?:0[1-9]|1[0-2])[0-3]\d+(?:[A-Z_:-]{1,3}\d+){0,2}$/;

/** A name may say what was done with a secret, and its value how that went, or when. Neither alone is enough. */
const reports: [name: RegExp, value: RegExp][] = [
  [
    /check|verif|valid|是否|校验|验证|核验/i,
    /^(?:[tf]|success(?:ful)?|pass(?:ed)?|fail(?:ed|ure)?|(?:mis|no[_ ]?|not[_ ])?match(?:ed)?|valid|verified|skipped)$/i,
  ],
  [
    /last|change|update|reset|上次|最[近后]|修改|更[改新换]|重置|设置/i,
    /^(?:19|20)\d\d[-/.年]\d\d?[-/.月]\d\d?(?:$|[T 日])/,
  ],
];

/** Whether a value that is known to be data, such as a JSON string, is a secret under this name. */
export function isSecretValue(name: string, kind: NameKind, whole: string): boolean {
  const value = whole.slice(0, judged).trim();
  if (value === "" || standsForSecret(value)) return false;
  if (reports.some(([action, report]) => action.test(name) && report.test(value))) return false;
  switch (kind) {
    case "card-code":
      return /\d{3}/.test(value) || isLongAndRandom(value);
    case "authorization":
      return isAuthorization(value);
    case "cookie":
      return /^[\w.-]+=[^\s;=]/.test(value) && !standsForSecret(/=([^;]*)/.exec(value)?.[1] ?? "");
    case "token":
      if (serialNumber.test(value) && isVagueName(name)) return false;
      return isLongAndRandom(value.replace(scheme, "")) && !businessToken.test(value);
    default: {
      const isPath = /^(?:\.{0,2}|~)\/[\w.-]+(?:\/[\w. -]*)*$|^[A-Z]:\\|^[\w./-]+\.(?:pem|key|json|txt|p12)$/.test(
        value,
      );
      if (isPath && (/^(?:old)?pwd$/i.test(name) || !isLongAndRandom(value))) return false;
      if (/^(?:old)?pwd$/i.test(name) && value.startsWith("/")) return false;
      return !isProse(value) && !isName(value, name) && !/^https?:\/\//.test(value);
    }
  }
}

/** Whether bare text reads as a variable, a call or a type, and not as a password that happens to hold a dot. */
export function isExpression(whole: string): boolean {
  const value = whole.slice(0, judged);
  if (/^(?:[([{]|[&*!@<]+[A-Za-z_([][A-Za-z_.]*(?:$|[([<,;)>])|&?\[|\/.*\/[a-z]*[,;]?$|[+=|?:>~\\-]+$)/.test(value)) {
    return !/^[([{][!-~]*\d[!-~]*$/.test(value) || /[,;)\]}]$|^\W+[a-z_]{3}/.test(value);
  }
  const goesOn = /^[&*!]*[$@]?[A-Za-z_][\w$]*(?:\??\.[A-Za-z_#$(]|!?[([{]|<[A-Za-z&'[(]|::\w|->\w)/;
  if (!goesOn.test(value)) return false;
  if (/^[\w.]+\($|^(?:Optional|Union|Annotated)\[/.test(value)) return true;
  // A bundler numbers the names that clash: `utils$1.get(`.
  const code = (value.split(/["'`]/)[0] as string).replace(/(?<=[a-z])\$\d\d?(?=[.([),])/g, "");
  if (/[#%^~]|\w[@$]|\d{3}$/.test(code.replace(/\.#/g, "."))) return false;
  const names = code.match(/[A-Za-z_]\w*/g) ?? [];
  // A random string changes between capitals, small letters and digits far more often than a name does.
  const pieces = names.flatMap((name) => name.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g) ?? []);
  return pieces.length <= names.length + 1 || wordShare(names.join(" ")) >= 0.6;
}
