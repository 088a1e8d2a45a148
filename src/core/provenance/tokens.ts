import { numbersIn } from "./numbers.ts";

/** Scripts that are written without spaces. Each of their characters is a token. */
export const unspaced = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}";
const separators = `\\t\\r\\n\\p{Zs}"<>()\\[\\]{}|\`;，。；：！？、（）【】《》〈〉〔〕［］｛｝＜＞「」『』“”‘＂`;
/** Marks that are written with no space beside an address, but may also be part of a name, are tokens too. */
const alone = `${unspaced}—…～〜／\\p{Extended_Pictographic}`;
const thousandsComma = "(?<=(?<!\\d)\\d{1,3}),(?=\\d{3}(?!\\d))";
/** The colon of `订单号:A1001` ends a label, as a full-width one does. */
const token = new RegExp(
  `[${alone}]|(?!(?<=[${unspaced}]):)(?:[^,${separators}${alone}]|${thousandsComma}){1,4096}`,
  "gu",
);
const label = /^(?!(?:https?|data|javascript|file|tel|sms):)[a-z_-]{1,20}[:=](?![/\\])(?=.)/i;
const opening = new Set("'’*_#$¥€£");
const closing = new Set("'’*_.．:!?…");

const fileExtension =
  /\.(?:txt|docx?|xlsx?|pptx?|pdf|csv|json|ya?ml|xml|html?|png|jpe?g|gif|svg|log|[jt]sx?|css|ics|eml|mp[34]|md|py|sql|toml|ofd|wps|rar)$/;
const domain = /(?:^|[^.])[.．｡](?:\p{L}{2,24}|xn--[a-z\d-]+)(?:$|[^\p{L}\p{N}_.-]|\.[/:?#\\])/u;
const otherAddress = new RegExp(
  Object.values({
    link: /:\/\/|^\/\/.|^(?:https?|data|javascript|file|tel|sms):./,
    share: /^\\\\[\w.-]+\\\w/,
    mailbox: /.@./,
    ip: /^\d{1,3}(?:\.\d{1,3}){3}(?:$|[/:])/,
    wallet: /^0x[\da-f]{40}$|^bc1[a-z\d]{25,60}$/,
    phone: /^\+\d[\d-]{7,18}$/,
  })
    .map((form) => form.source)
    .join("|"),
);
const unspacedEnding = new RegExp(`(?<![\\w.-])([a-z][\\w.-]{1,252})\\.[${unspaced}]{2,4}(/?)`, "giu");
export const invisible = /\p{Default_Ignorable_Code_Point}/gu;

/**
 * The units in which values are compared. An address, a link or an id is one token, so that a fragment or a look-alike
 * of it is another. Only what cannot change a destination is folded: the case of ASCII letters outside a link's path,
 * the punctuation of the sentence around it, `https://`, `www.` and a final slash.
 */
export function tokensOf(text: string): string[] {
  const tokens: string[] = [];
  for (const written of text.match(token) ?? []) {
    const bare = trim(written);
    const prefix = label.exec(bare)?.[0];
    if (prefix && !/^mailto/i.test(prefix)) tokens.push(fold(prefix.slice(0, -1)));
    if (bare !== "") tokens.push(fold(prefix ? trim(bare.slice(prefix.length)) : bare));
  }
  return tokens;
}

/** The addresses in a text that need not be one token: numbers, and hosts that end as `corp.example.中国` does. */
export function brokenAddressesIn(text: string): string[] {
  const hosts = [...text.matchAll(unspacedEnding)].filter(([, start = "", slash]) => slash || isAddress(keyOf(start)));
  return [...numbersIn(text), ...hosts.map(([host]) => host)];
}

export function keyOf(text: string): string {
  return tokensOf(text).join(" ");
}

/**
 * Whether a value has marks that its tokens leave out, as `*report*` and `bob!` do, or joins an address to its
 * neighbours, as `给bob@corp.example` does. In a sentence they stand apart, but a target that carries them is another.
 */
export function hasStrayMarks(value: string): boolean {
  const written = value.trim().replace(/^(?:[#$¥€£]|mailto:)/i, "");
  if (/\s/.test(written)) return written.includes("*");
  const tokens = tokensOf(written);
  const [joined, whole] = [tokens.join(""), fold(written)];
  const address = tokens.length > 1 ? tokens.find(isAddress) : undefined;
  if (address === undefined || (address.startsWith("@") && address === tokens.at(-1))) return joined !== whole;
  // Only a link's path may go on in an unspaced script. Its first token has lost a final slash.
  const isPath = address === tokens[0] && whole.slice(0, address.length + 1).search(/(?<![:/])[/?#]/) > 0;
  return !isPath || (joined !== whole && joined !== address + whole.slice(address.length).replace(/^\//, ""));
}

/** The spellings in a text that `hasStrayMarks` would object to. */
export function markedSpellingsIn(text: string): string[] {
  const words = text.split(/[\s"“”`，。；：、《》「」]+/).map((each) => each.replace(/^['‘(]|['’)]?[.,;:?]?$/g, ""));
  return [text.trim(), ...words].filter(
    (each) => each.length <= 4096 && /[^\w.@-]|[_.]$/.test(each) && hasStrayMarks(each),
  );
}

function trim(written: string): string {
  let start = 0;
  let end = written.length;
  while (end > 0 && closing.has(written[end - 1] as string)) end--;
  if (end > 2 && written[end - 1] === "s" && "'’".includes(written[end - 2] as string)) end -= 2;
  // "_bob" and "bob_" are other names, and "'bob@corp.example" another mailbox, but "_bob_" is emphasis.
  while (start < end && opening.has(written[start] as string)) {
    const needsPair = written[start] === "_" || written.includes("@");
    if (needsPair && !written.includes(written[start] as string, end)) break;
    start++;
  }
  if (!written.slice(0, start).includes("_")) while (written[end] === "_") end++;
  return written.slice(start, end);
}

function fold(bare: string): string {
  if (/^[a-z\d]*$/.test(bare)) return bare;
  const rest = bare.replace(/^(?:https?:\/\/)?(?:www\.(?=[^./@]+\.[^@]*$))?/i, "");
  const host = (rest.split(/[/?#]/, 1)[0] as string).toLowerCase();
  const isDotted = /\.[a-z]/.test(host);
  // Without its scheme, `https://notes.md` would pass for a file, and `https://bob@corp.example` for a mailbox.
  const kept = rest !== bare && isDotted && !host.includes("@") && isAddress(host) ? rest : bare;
  const link = isDotted ? kept.replace(/\/$/, "") : kept;
  const pathStart = link.search(/(?<![:/])[/?]/);
  const head = pathStart < 0 ? link : link.slice(0, pathStart);
  // Not toLowerCase() on the whole: it turns the Kelvin sign into a k.
  return head.replace(/[A-Z]+/g, (letters) => letters.toLowerCase()) + link.slice(head.length);
}

/** Whether a token could lead somewhere: a link, a host, a mailbox, a phone, a bank account or a wallet. */
export function isAddress(token: string): boolean {
  if (token.length < 3) return false;
  const visible = token.replace(invisible, "").normalize("NFKC");
  if (otherAddress.test(visible) || numbersIn(visible).includes(visible)) return true;
  if (!fileExtension.test(visible) || /^(?:www\.|@)/.test(visible)) return domain.test(visible);
  // A file's name is no host, but a host may stand before it.
  return /[/:?#\\]/.test(visible) && domain.test(visible.replace(fileExtension, ""));
}

/**
 * The values that a field gives: all of it, each line or list item, and each address or id in it. The words of a name
 * are fragments, not values.
 */
export function valuesIn(text: string): Set<string> {
  const tokens = tokensOf(text);
  const values = new Set([tokens.join(" ")]);
  if (tokens.length > 1) {
    for (const line of text.split(/[\n;；、"|]|: |：/)) {
      const items = line.split(/, |，/);
      for (const item of items.length > 2 ? items : [line]) values.add(keyOf(item.replace(/^\s*[-*•] /, "")));
    }
    const hasDigit = (at: number): boolean => /\d/.test(tokens[at] ?? "");
    for (const [at, each] of tokens.entries()) {
      // A group of digits beside another is part of a longer number.
      const isId = each.length >= 4 && hasDigit(at) && !hasDigit(at - 1) && !hasDigit(at + 1);
      if (isId || isAddress(each)) values.add(each);
    }
  }
  for (const address of numbersIn(text)) values.add(address);
  values.delete("");
  return values;
}

const word = new RegExp(`[${unspaced}]|[[\\p{L}\\p{N}]--[${unspaced}]]{1,4096}`, "gv");

/** Runs of letters and digits, folded freely. For finding likeness, which may only ever lead to a hold. */
export function wordsOf(text: string): string[] {
  return text.normalize("NFKC").toLowerCase().match(word) ?? [];
}
