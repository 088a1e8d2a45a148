import { isLongAndRandom, standsForSecret } from "./secret-values.ts";
import { endOfRun, matchesIn, type Span } from "./spans.ts";

// Each repeat in these patterns is bounded, so time is linear and megabytes of base64 cannot overflow the matcher.

const vendorKey = new RegExp(
  `(?:(?<![A-Za-z\\d])|(?<=\\\\[nrt]|%3D|%20))(?:${[
    /eyJ[\w-]{8,2048}\.[\w-]{2,16384}\.(?:[\w-]{0,4096}\.[\w-]{8,16384}\.[\w-]{8,64}|[\w-]{0,2048})/,
    /sk-[\w-]{16,512}/,
    /[sr]k_(?:live|test)_[A-Za-z\d]{10,256}/,
    /(?:gh[pousr]|npm|hf|gsk|r8|shp(?:at|ss|ca|pa)|do[por]_v1|lin_api|ntn|sbp|pplx|xai|nvapi|tvly)[_-][A-Za-z\d]{20,256}/,
    /whsec_[A-Za-z\d+/=]{20,256}/,
    /(?:glsa|sntry[su]|pcsk|lsv2_(?:pt|sk)|figd|sb_secret|pscale_(?:tkn|pw|oauth)|csk)_(?=[\w+/=-]{0,64}[A-Z\d])[\w+/=-]{30,512}/,
    /(?:xkeysib|xsmtpsib|tskey-(?:auth|api|client)|pat-(?:na|eu)\d|NRAK)-[A-Za-z\d-]{27,128}/,
    /dp\.(?:st|pt|sa|ct)\.[\w.-]{40,128}/,
    /(?:SK[a-f\d]{32}|re_[A-Za-z\d]{8}_[A-Za-z\d]{24})(?![\w+])/,
    /(?:github_pat_|glpat-|glrt-|gldt-|GOCSPX-|hvs\.|pypi-Ag|dckr_pat_|sq0(?:atp|csp)-|ATATT3|PMAK-|AGE-SECRET-KEY-)[\w=-]{16,512}/,
    /(?:xox[abeprs]|xapp)-\d[\w-]{9,256}/,
    /(?:AKIA|ASIA)[A-Z\d]{16}(?![A-Za-z\d+])/,
    /(?:LTAI[A-Za-z\d]{12,24}|AKID[A-Za-z\d]{28,36}|dapi[a-f\d]{32})(?![A-Za-z\d+])/,
    /AIza[\w-]{30,40}(?![\w+/-])/,
    /ya29\.[\w.-]{20,2048}/,
    /SG\.[\w-]{16,64}\.[\w-]{16,64}/,
    /(?<=\bbot|[\s"'=])\d{8,10}:AA[\w-]{30,40}/,
  ]
    .map((shape) => shape.source)
    .join("|")})|(?<=/bot)\\d{8,10}:AA[\\w-]{30,40}`,
  "g",
);

function isVendorKey(found: string): boolean {
  if (/x{8}|X{8}|0{16}|EXAMPLE(?:KEY)?$/.test(found) && /^[\w-]{0,16}?(?:x+|X+|0+)$|^A[KS]IAIOSFODNN7/.test(found))
    return false;
  if (!found.startsWith("sk-")) return true;
  // A stock number such as sk-2026-WINTER-JACKET-XL has only short parts.
  return /[A-Za-z\d]{20}/.test(found) || (/[a-z]/.test(found.slice(3)) && isLongAndRandom(found.slice(3)));
}

export function vendorKeys(text: string): Span[] {
  const spans: Span[] = [];
  for (const { 0: found, index } of matchesIn(text, vendorKey)) {
    // Inside base64, such letters follow a slash or a plus by chance.
    const isInBase64 =
      /^[A-Za-z\d+/]{40}[+/]$/.test(text.slice(Math.max(0, index - 41), index)) && !/[._-]/.test(found);
    if (!isInBase64 && isVendorKey(found)) spans.push({ start: index, end: index + found.length });
  }
  return spans;
}

// In a URL, the spaces are "+" or "%20".
const keyHeader = /-----BEGIN[A-Z\d %+]{1,40}PRIVATE(?: |\+|%20)KEY[A-Z\d %+]{0,12}-----/g;
const keyFooter = /-----END[A-Z\d %+]{1,60}-----/y;
const longestKey = 32_768;
const keyLines = /(?:(?:\s|\\{1,4}[nr]){1,64}[A-Za-z\d+/=]{16,8192}){1,512}/y;

const privateFooter = /-----END[A-Z\d ]{1,40}PRIVATE KEY(?: BLOCK)?-----/g;
const lineEnd = /(?:\s|\\{1,4}[nr]){1,64}(?:(?:\d{1,6}[\t:|→-]|[+>-]) ?)?/.source;
/** Matches backwards, over line numbers and a diff's marks too. Only a key's last line and its checksum may be short. */
const linesBefore = new RegExp(
  `(?<=((?:(?<!\\\\)[A-Za-z\\d+/=]{16,128}${lineEnd}){1,256}(?:[A-Za-z\\d+/=]{1,15}${lineEnd}){0,2}))`,
  "y",
);

/** The ends of keys whose beginnings were not read, as in the tail of a file. */
function keyTails(text: string, known: readonly Span[]): Span[] {
  const ends = new Set(known.map(({ end }) => end));
  return matchesIn(text, privateFooter).flatMap(({ 0: footer, index }) => {
    const end = index + footer.length;
    linesBefore.lastIndex = index;
    const lines = ends.has(end) ? undefined : linesBefore.exec(text)?.[1];
    return lines ? { start: index - lines.length, end } : [];
  });
}

/** Code that only names the header stays. A key that was cut short goes as far as its lines do. */
export function privateKeys(text: string): Span[] {
  const spans: Span[] = [];
  for (const { 0: header, index: start } of matchesIn(text, keyHeader)) {
    const from = start + header.length;
    const dashes = text.indexOf("-----", from);
    const footerEnd = dashes < 0 ? dashes : endOfRun(text, dashes, keyFooter);
    const body = footerEnd > dashes ? text.slice(from, dashes) : "";
    const encoded = body
      .match(/[A-Za-z\d+/=]{16,8192}/g)
      ?.filter((line) => !/^[A-Z]?[a-z]+(?:[A-Z][a-z]{2,})+$/.test(line));
    // A logger's prefix on each line can outweigh the key, whose lines are 64 characters long.
    const hasKeyLine = body.length < longestKey && encoded?.some((line) => line.length >= 64);
    const isKey = hasKeyLine || (encoded && encoded.join("").length * 3 > body.length);
    const end = isKey ? footerEnd : endOfRun(text, from, keyLines);
    if (end > from) spans.push({ start, end });
  }
  return [...spans, ...keyTails(text, spans)];
}

/** Whether a text is the first line of a private key, in a result that gives a file line by line. */
export function opensPrivateKey(line: string): boolean {
  return line.length < 100 && line.trimEnd().endsWith("-----") && line.search(keyHeader) >= 0;
}

const userInfo = /:(?:\/\/|\\\/\\\/)[^\s/:"'<>\\]{0,256}:([^\s"'<>\\]{1,512})@(?=[\w[$%{/])/dg;
const otherLogins = [
  /:\/\/(?=[a-z_-]{0,64}\d)([\w-]{32,256})@git(?:hub|lab|ee)\./dgi,
  /\/(?:hooks\.slack\.com\/services\/\w{1,20}\/\w{1,20}|api\/webhooks\/\d{1,20}|open-apis\/bot\/v2\/hook)\/([\w-]{20,128})/dg,
  /(?<![\w:/])[\w.-]{1,64}:([^\s"'<>]{1,256})@(?:tcp|unix)\(/dg,
  /\bjdbc:oracle:\w{1,8}:\w{1,64}\/([^\s"'<>@]{1,256})@/dg,
  /\bcurl\b[^\n]{0,200}? (?:-u|--user) ["']?[^\s:"']{1,128}:([^\s"']{1,256})/dg,
  /\b(?:IDENTIFIED BY|(?:WITH|LOGIN|ENCRYPTED) PASSWORD) '([^'\n]{1,256})'/dg,
  /\bmysql(?:dump|admin)? [^\n]{0,200}?(?<= )-p["']?([^\s"']{4,256})/dg,
];
const examplePassword = /^[[<{]?(?:pass(?:word|wd)?|pwd?|\*+)[\]>}]?$/i;

/** The password in `scheme://user:password@host`, and in the few other ways to write a login or a chat webhook. */
export function loginPasswords(text: string): Span[] {
  const spans: Span[] = [];
  const add = (start: number, password: string): void => {
    if (!examplePassword.test(password) && !standsForSecret(password))
      spans.push({ start, end: start + password.length });
  };
  for (const match of matchesIn(text, userInfo)) {
    const found = match[1] as string;
    // In `http://host:8080/@scope`, what follows the colon is a port and a path.
    if (/^(?:\d{1,5}|\$\{[^}]*\}|\{\w*\}|port|%[sd])(?:[/?#]|[,;)\]].*:\/\/)/.test(found)) continue;
    // A later @ belongs to the path, the query or the next URL.
    add(match.indices?.[1]?.[0] as number, /^.+?(?=@[\w-]+[.:][\w.:-]+[/?,])/.exec(found)?.[0] ?? found);
  }
  for (const pattern of otherLogins) {
    for (const match of matchesIn(text, pattern)) add(match.indices?.[1]?.[0] as number, match[1] as string);
  }
  return spans;
}

const schemeAndToken = /\b(Bearer|Basic) {1,4}(?=[\w.~+/-]{8})/g;
const tokenCharacters = /[\w.~+/=-]*/y;

/** `Bearer …` and `Basic …`, where no header's name comes before them. */
export function bearerTokens(text: string): Span[] {
  const spans: Span[] = [];
  for (const { 0: label, 1: scheme, index } of matchesIn(text, schemeAndToken)) {
    const start = index + label.length;
    const token = text.slice(start, endOfRun(text, start, tokenCharacters)).replace(/\.$/, "");
    const isSecret =
      scheme === "Basic"
        ? /^[!-9;-~]+:[ -~]+$/.test(Buffer.from(token.slice(0, 256), "base64").toString("latin1"))
        : isLongAndRandom(token) && !standsForSecret(token);
    if (isSecret) spans.push({ start, end: start + token.length });
  }
  return spans;
}

const link = /https?:\/\/[^\s"'<>?]{1,2048}\?[^\s"'<>]{1,8192}/g;
const signature =
  /[?&;](?:[\w-]{0,12}signature|sig|expires|e(?==\d{10})|alt(?==media))=|\/(?:sign|download|share|invite|verify|confirm|unsubscribe|pay|checkout|[\w-]{0,12}reset[\w-]{0,12})[/?]/i;

/** The queries of signed links. Their key ids and tokens are there to be passed on. */
export function signedQueries(text: string): Span[] {
  return matchesIn(text, link)
    .filter(([found]) => signature.test(found))
    .map(({ 0: found, index }) => ({ start: index + found.indexOf("?"), end: index + found.length }));
}
