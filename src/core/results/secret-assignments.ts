import { lengthOfField } from "./secret-extent.ts";
import { kindOfName, type NameKind, nameCue } from "./secret-names.ts";
import { isExpression, isJumbled, isLongAndRandom, isProse, isSecretValue } from "./secret-values.ts";
import { endOfRun, type Span } from "./spans.ts";

/** A name in a text, with what comes before it on its line and what joins it to its value. */
interface Label {
  name: string;
  kind: NameKind;
  before: string;
  joint: string;
  valueAt: number;
}

export interface Assigned extends Span {
  name: string;
  kind: NameKind;
}

const cue = new RegExp(nameCue, "gi");
const restOfName = /[\w-]{0,48}/y;
const startOfName =
  /(?<=(\b(?:api|API|[Ss]ecret|[Aa]ccess|[Rr]efresh|[Cc]lient|[Pp]rivate|Api|App) |[\w.$\u4e00-\u9fff-]{0,64}))/y;
const joints = new RegExp(
  [
    />\s{0,40}<!\[CDATA\[(?=[^\n]{0,512}?\]\]>)/,
    // A label in brackets, or with a note: `【密码】135790`, `Password (6 digits): 135790`.
    /(?:(?<=[\u4e00-\u9fff])[】」\]][:： ]{0,2}|(?:(?<=[\u4e00-\u9fff])| )[(（][^()（）\n]{1,24}[)）] ?[:：=] ?)(?=[!-~]{0,64}\d)/,
    // A typed declaration: `password: str = "…"`.
    /:? {1,2}&?(?:'static )?(?:[Ss]tr(?:ing)?) = (?=["'`])/,
    // YAML may put a value on the next line.
    /: ?\r?\n[ \t]{1,40}(?=[^\s:]{0,200}\d[^\s:]{0,200}(?:\r?\n|$))/,
    // YAML's anchor or tag.
    /: (?:&[\w-]{1,40}|!!str) (?=\S{0,200}\d\S{0,200}(?:\r?\n|$))/,
    // A list, in YAML or as Go prints a header.
    /: ?(?:\r?\n[ \t]{0,40}- (?=[^\s:]{1,512}(?:\r?\n|$))|\[(?=["']?(?:\w+ )?[\w.~+/=-]{16,512}["']?[\],;]))/,
    // A variable's value that begins like an operator, as an Entra client secret may.
    /(?<=[A-Z\d])=(?=[=~](?=\S{0,200}\d)[^\s"'/=]\S{10,200}(?:\r?\n|$))/,
    // A pair: `name: DB_PASSWORD`, then `value: …`.
    /\\{0,3}["']?,?\s{1,40}\\{0,3}["']?[Vv]alue\\{0,3}["']? ?[:=] ?/,
    /(?:\\{0,3}["'`]|\*\*)?\]?[ \t]{0,40}(?::=|=>|\?=|=(?![=~])|:(?!:)|：|%3D)(?:\*\*(?= ))?(?:[ \t]{0,40}[|>][+-]?\r?\n)?[ \t]{0,40}/,
    /(?<=[码碼钥令牌密])(?:是|为|為)[:： ]{0,2}/,
    /["'], ?(?=["'])|\((?=["'])|>(?=[^<>\n]{1,512}<\/)| {1,8}/,
  ]
    .map((joint) => joint.source)
    .join("|"),
  "y",
);

/** Joints that other text has too count only after the words that make them an assignment. */
function isAssignment({ name, before, joint }: Label): boolean {
  if (joint.startsWith(">")) return /<(?:\w+:)?$/.test(before);
  if (joint === "(") return /(?:^|\.)(?:set|with)[A-Z]/.test(name);
  if (/^["'], ?$/.test(joint)) return /(?:define|put|[Ss]et\w*|[aA]dd\w*|append|header)\( ?["']$/.test(before);
  if (joint.trim() === "") return /^--\w/.test(name) || /^ENV $|\blogin \S+ $/.test(before) || name === "requirepass";
  // Vue binds an expression: `:password="form.password"`.
  if (/\s[:@]$/.test(before)) return false;
  // The two arms of `a ? "password" : "text"`, a `case "password":`, and a URL's user.
  return !/(?:\? |\bcase )["'`]?$|:\/\/$/.test(before);
}

function* labelsIn(text: string): Generator<Label> {
  let passed = 0;
  for (const { 0: found, index } of text.matchAll(cue)) {
    if (index < passed) continue;
    passed = endOfRun(text, index + found.length, restOfName);
    const valueAt = endOfRun(text, passed, joints);
    if (valueAt === passed) continue;
    const lead = text.slice(Math.max(0, index - 96), index);
    const line = lead.slice(lead.lastIndexOf("\n") + 1);
    startOfName.lastIndex = index;
    const start = (startOfName.exec(text)?.[1] ?? "").replace(/^[nrt](?=[A-Z]|$)/, (letter) =>
      line.includes("\\") ? "" : letter,
    );
    const name = start + text.slice(index, passed);
    const kind =
      kindOfName(name) ?? kindOfName(name.slice(name.lastIndexOf(".") + 1)) ?? kindOfParameter(name, text, index);
    if (!kind) continue;
    const label = {
      name,
      kind,
      before: line.slice(0, line.length - start.length),
      joint: text.slice(passed, valueAt),
      valueAt,
    };
    if (isAssignment(label)) yield label;
  }
}

const longestLink = 2048;
const lastParameter = /(?<=&)key=[A-Za-z\d]{32}(?![\w&-])/y;

/** `key=` is a secret on an API's address, and at the end of a string to be signed. On other links it may be any id. */
function kindOfParameter(name: string, text: string, at: number): NameKind | undefined {
  if (name !== "key") return undefined;
  if (/(?:api|webhook)\S*[?&]$/.test(text.slice(Math.max(0, at - 96), at))) return "token";
  if (endOfRun(text, at, lastParameter) === at) return undefined;
  return /\?[^\s?]*$/.test(text.slice(Math.max(0, at - longestLink), at)) ? undefined : "token";
}

const openingQuote = /[bru]?(?:\\{0,3}["'`]|[“‘「])/y;
const closingQuotes: Record<string, string> = { "“": "”", "‘": "’", "「": "」" };
const longestQuoted = 8192;

function quotedValue(
  text: string,
  { name, kind, before, joint }: Label,
  quote: string,
  start: number,
): Span | undefined {
  // In `print("Password: ", x)` the quote ends a string that began before the name.
  const isClosing = !joint.includes(quote) && before.split(quote).length % 2 === 0;
  const rest = text.slice(start, start + longestQuoted);
  if (isClosing && /^[\s,;)\]}.+%]|^$/.test(rest)) return undefined;
  const closing = closingQuotes[quote] ?? quote;
  let length = rest.indexOf(closing);
  while (length > 0 && rest[length - 1] === "\\" && rest[length - 2] !== "\\")
    length = rest.indexOf(closing, length + 1);
  const value = length < 0 ? (/^\S*/.exec(rest)?.[0] ?? "") : rest.slice(0, length);
  if (value.length < 3 || value.includes("\n") || /^\s*[+.,] .* [+.,]\s*$|^[+.]\$?[\w.]+[+.]$/.test(value))
    return undefined;
  if (quote === "`" && value.includes(" ") && joint === "=") return undefined;
  // In a manual, `apiKey: "my-api-key"` shows where a key goes.
  if (
    /^(?:(?:my|new|old|some|example|sample|fake|dummy|test)[ _-]?)?(?:(?:api|access|refresh|auth|client)[ _-]?)?(?:key|token|pass(?:word)?|(?<=.)secret)$/i.test(
      value,
    )
  )
    return undefined;
  return isSecretValue(name, kind, value) ? { start, end: start + value.length } : undefined;
}

const headerValue = /[^\r\n"'`\\]{0,8192}/y;
const parameterValue = /[^\s&#"'`<>\\)\u0080-\uffff]{0,4096}/y;
const listedValue = /(?:\w{1,20} )?[\w.~+/=-]{0,512}/y;
const listedCookies = /[^\r\n\]]{0,8192}/y;
const bareValue = /[!-~\u00c0-\u024f]{0,4096}/y;
const chineseValue = /\p{Script=Han}{1,8}(?=[!-~]{0,64}\d)[!-~]{4,64}(?=\s|$)/uy;
const restOfLine = /[^\r\n]{0,200}/y;
const logLine = /\d\d:\d\d\b|\b(?:DEBUG|INFO|WARN(?:ING)?|ERROR)[\] ]|\w=[^\s,;]+ $/;
const codeLine =
  /[;{(]\r?$|^\s*(?:def|class|return|import|from|const|let|var|func|fn|if|for|pub|use|end|@param|:param|Args:|"""|\/\/|\/?\*)(?:\s|$)|\b(?:self|this)\.|\w\([^()\n]*\):?\r?$/m;

/** Drops what belongs to the text around a bare value: a closing quote, an escaped line end, punctuation. */
function withoutSurroundings(run: string, { before }: Label, isWholeLine: boolean): string {
  let value = run.replace(/\\+[nr"].*|<\/.*/s, "");
  // In a signature or in minified code, the name of a type or a variable runs into what follows it.
  const word = /^(?:[a-z]+|[A-Z][a-z]+)(?:[A-Z][a-z]{2,})*(?=\)+[:;,{.]|[,;}][a-z]+(?:$|[.=(:]))/.exec(value)?.[0];
  if (word) return word;
  for (const quote of "\"'`") if (before.includes(quote)) value = value.split(quote)[0] as string;
  if (isWholeLine) return value.replace(/;[A-Za-z ]{3,}=.*|[;,]$|(?<=^\w+)\)+[;,]?$/s, "");
  value = value.replace(/;[A-Z][a-z]+$/, "");
  return value.slice(0, -8) + value.slice(-8).replace(/[,;.)\]}]+$/, "");
}

function bareSecret(text: string, label: Label): Span | undefined {
  const { name, kind, before, joint, valueAt: start } = label;
  const spanOf = (value: string): Span | undefined =>
    isSecretValue(name, kind, value) ? { start, end: start + value.length } : undefined;
  const runOf = (characters: RegExp, from = start): string => text.slice(from, endOfRun(text, from, characters));

  const inField = (run: string, isWholeLine = false): string =>
    run.slice(0, lengthOfField(run, runOf(restOfLine, start + run.length), { before, joint, isWholeLine }));

  if (joint.endsWith("CDATA[")) return spanOf(text.slice(start, text.indexOf("]]>", start)));
  if (joint === ">") return spanOf(text.slice(start, text.indexOf("<", start)));
  if (joint === "%3D") return spanOf(runOf(parameterValue).split("%26")[0] as string);
  if (joint === "=" && /(?:[?&#]|&amp;)$/.test(before))
    return spanOf(inField(runOf(parameterValue)).replace(/[.,;]$/, ""));
  if (joint.endsWith("[")) {
    const item = runOf(kind === "cookie" ? listedCookies : listedValue);
    return /\d/.test(item) && !isExpression(item) ? spanOf(item) : undefined;
  }
  if (kind === "cookie")
    return spanOf(
      runOf(headerValue)
        .replace(/\|[a-z_]{3,32}=.*/, "")
        .trimEnd(),
    );
  const header = kind === "authorization" && /^[\w-]+ +(?:\w+=.*|[\w.~+/=:-]+)/.exec(runOf(headerValue));
  if (header && spanOf(header[0])) return spanOf(header[0]);

  if (kind === "password" && /^[!-~]+$/.test(name) && runOf(chineseValue)) return spanOf(inField(runOf(chineseValue)));

  const run = runOf(bareValue);
  const after = runOf(restOfLine, start + run.length);
  const endsLine = /^\s*(?:$|#)/.test(after);
  const startsLine = /^\s*(?:(?:export|set|ENV|[Yy]our|[Nn]ew|-|#|\d+[:|→]?|\+)\s*)?$/.test(before);
  const isWholeLine = startsLine && endsLine;
  const value = withoutSurroundings(inField(run, isWholeLine), label, isWholeLine);
  const isBlank = /^<[a-z]+$/i.test(run) && /^[\w -]+>/.test(after);
  if (value.length < 3 || isBlank || /^(?:[位个字]|年\d)/.test(after) || !isSecretValue(name, kind, value))
    return undefined;

  const isInCode = (): boolean =>
    !logLine.test(before) && codeLine.test(text.slice(Math.max(0, start - 400), start + 400));
  // Neither a shell nor a connection string has bare variables, so there even a plain word is the value.
  const isSetting =
    joint === "=" && ((/^[A-Z][A-Z\d_]*$/.test(name) && !/^[\w.]+[,)]$/.test(run)) || /\w=[^;]*; ?$/.test(before));
  if (isSetting && (!isExpression(value) || !isInCode())) return spanOf(value);
  if (isExpression(run) || isExpression(value))
    return isDataLine(label, run) && !isInCode() ? spanOf(value) : undefined;
  if (/^[a-z_][A-Za-z_]+\$\d\d?$/.test(value) && joint.includes(" ") && /[,;)]$/.test(run) && isInCode())
    return undefined;
  const isWord = /^\$?[A-Za-z_]\w*[?!:]?$|^\d+$|^0x[\da-f]{1,8}$|^[a-z]+(?:[-/'][a-z]+)+$/i.test(value);
  const isPlainSecret = !isWord || (isLongAndRandom(value) && !namesVariable(value));
  if (isPlainSecret) return spanOf(value);
  if (!isWordASecret(label, { value, run, after, startsLine, endsLine }, isInCode())) return undefined;
  return spanOf(
    startsLine && /^(?: [a-z]+){3,}\s*$/.test(after) && !isProse(run + after) ? (run + after).trimEnd() : value,
  );
}

/** A bare word, the unbroken run that it starts, and the rest of its line. */
interface Word {
  value: string;
  run: string;
  after: string;
  startsLine: boolean;
  endsLine: boolean;
}

/** `newPassword`, `SecretStr`, `uint8`. A digit inside a word, as in `p4ssw0rd_key`, is a password's. */
function namesVariable(word: string): boolean {
  const name =
    /^\w*(?:pass(?:word|wd)?|pwd|key|token|string|str|array|buffer|bytes|type)\d?$|^(?:key|token)(?:_|_?v)\d$|^value$|(?:^|_)pw\d?$/i;
  return /^(?:u?int|float|[iu])\d+(?:_t)?$/i.test(word) || (name.test(word) && !/[A-Za-z]\d[a-z]/.test(word));
}

/** A record that a log prints, or YAML's `db: { …`. Neither has variables. */
const opensRecord = /(?:\d\d:\d\d\b|\b(?:DEBUG|INFO|WARN(?:ING)?|ERROR)[\] ]).*[({][^)}]*$|^[\s-]*[\w-]+: \{[^}]*$/;

/** One word could as well be a variable, a type, a constant or the start of a sentence. Its surroundings decide. */
function isWordASecret({ name, kind, before, joint }: Label, word: Word, isInCode: boolean): boolean {
  const { value, run, after, startsLine, endsLine } = word;
  const isPhrase = !isInCode && /^[a-z]+(?:_[a-z]+){2,}$/.test(value);
  if (namesVariable(value) && !isPhrase) return false;
  const isListed = /[,;)]$/.test(run);
  // A table of constants lines its numbers up.
  if (/^0x|^\d{1,4}$/.test(value) && joint.includes("  =")) return false;
  if (/\d/.test(value)) {
    if (!isInCode) return true;
    if (/^\d+$|^0x|^[a-z]+(?:_[a-z]+\d*)+$/i.test(value)) return false;
    return joint === "=" || !(isListed || / [:=]* $| {2}/.test(joint) || /^ [a-z]+ /.test(after));
  }
  if (kind === "key" && value.length < 8) return false;
  if (isInCode) return false;
  if (isJumbled(value)) return true;
  const endsField = /[,)}]$/.test(run) || after.startsWith(" }");
  if (endsField && value.length >= 6 && opensRecord.test(before)) return true;
  if (/^[，。；]/.test(after) || (joint === "=" && !isListed)) return true;
  if (isListed || !(startsLine || /\p{Script=Han}$/u.test(name) || /value/i.test(joint))) return false;
  const phrase = (run + after).trimEnd();
  return endsLine || (/^[a-z]+(?: [a-z]+){3,}$/.test(phrase) && /^[a-z_]+$/.test(name) && !isProse(phrase));
}

/** In a file of settings, `ab(cd1` is a password, while `config.password` and `getPassword()` still read as code. */
function isDataLine({ kind }: Label, run: string): boolean {
  const count = (bracket: RegExp): number => run.match(bracket)?.length ?? 0;
  const isBalanced = count(/[([{]/g) === count(/[)\]}]/g);
  return (
    kind !== "authorization" && /\d/.test(run) && !/["']|[([{,]$/.test(run) && !(isBalanced && /[)\]}];?$/.test(run))
  );
}

const nextItem = /["']?(?:, ?|\r?\n[ \t]{0,40}- )["']?(?=[\w.~+/=-]{8,512}["']?(?:[\],\r\n]|$))/y;

/** The items of a list of secrets that follow its first. */
function* laterItems(text: string, { name, kind }: Label, first: Span): Generator<Span> {
  for (let { end } = first, start = endOfRun(text, end, nextItem); start > end; start = endOfRun(text, end, nextItem)) {
    end = endOfRun(text, start, listedValue);
    if (isSecretValue(name, kind, text.slice(start, end))) yield { start, end };
  }
}

/** Literal values under the names of secrets, in settings, code, logs, links and markup. */
export function assignedSecrets(text: string): Assigned[] {
  const found: Assigned[] = [];
  let judgedUpTo = 0;
  for (const label of labelsIn(text)) {
    const { name, kind, valueAt } = label;
    if (valueAt < judgedUpTo) continue;
    const start = endOfRun(text, valueAt, openingQuote);
    const quote = text.slice(valueAt, start).replace(/^[bru]/, "");
    const span = quote ? quotedValue(text, label, quote, start) : bareSecret(text, label);
    if (!span) continue;
    for (const each of /(?:\[|- )$/.test(label.joint) ? [span, ...laterItems(text, label, span)] : [span]) {
      found.push({ ...each, name, kind });
      judgedUpTo = each.end;
    }
  }
  return found;
}
