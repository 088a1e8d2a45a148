import { passesLuhn } from "../results/masks.ts";

/** In each form, the country's code stands outside the match, so that the number is the same with it and without. */
const chinesePhone = new RegExp(
  `(?<=(?<![\\w+]|\\w-|\\d\\.)(?:(?:\\+|00)?86[ -]?)?)(?:${Object.values({
    mobile: /1[3-9]\d[ -]?\d{4}[ -]?\d{4}/,
    service: /400[ -]?[016-9]\d\d[ -]?\d{4}|[48]00-\d{3,4}-\d{3,4}/,
    landline: /(?:0(?:10|2\d|[3-9]\d\d)[ -]|\(0\d{2,3}\) ?)[2-9]\d{2,3}[ -]?\d{4}/,
  })
    .map((form) => form.source)
    .join("|")})(?![\\w@])`,
  "g",
);
const otherPhone =
  /(?<![\w+-])(?:\+\d{1,4}(?:[ -]\d{2,4}){2,5}|(?:\([2-9]\d\d\) ?|[2-9]\d\d-)[2-9]\d\d-\d{4})(?![\w-])/g;
const iban =
  /(?<![\w+]|\w-)(?:[A-Z]{2}\d\d(?: [A-Z\d]{4}){2,8}(?: [A-Z\d]{1,3})?|[A-Za-z]{2}\d\d[A-Za-z\d]{11,30})(?![\w-])/g;
const unionPayCard = /(?<![\w+]|\w-|\d\.)62\d\d(?:\d{12,15}|(?:[ -]\d{4}){3}(?:[ -]\d{3}(?![元块万]))?)(?![\w@])/g;

/** Order and tracking numbers, such as `SF1234567890123`, have an IBAN's shape. No bank takes one that fails this. */
function isIban(number: string): boolean {
  const digits = (number.slice(4) + number.slice(0, 4)).replace(/[a-z]/g, (letter) =>
    String(Number.parseInt(letter, 36)),
  );
  return number.length >= 15 && BigInt(digits) % 97n === 1n;
}

/** A word in capitals may follow an IBAN, and look like one more group. */
function ibansIn(text: string): string[] {
  return (text.match(iban) ?? []).flatMap((match) => {
    const groups = match.toLowerCase().split(" ");
    return groups.map((_, last) => groups.slice(0, last + 1).join("")).findLast(isIban) ?? [];
  });
}

/** The phone, IBAN and bank card numbers in a text, however they are grouped, each as it is written in one piece. */
export function numbersIn(written: string): string[] {
  if (!/\p{Nd}{2}/u.test(written)) return [];
  const text = written.normalize("NFKC");
  const found = (form: RegExp): string[] =>
    (text.match(form) ?? []).map((each) => each.replace(/[ ()-]/g, "").toLowerCase());
  const phones = found(chinesePhone);
  const isOther = (phone: string): boolean => phone.length > 8 && !phones.includes(phone.replace(/^\+86/, ""));
  const cards = found(unionPayCard).filter(passesLuhn);
  return [...phones, ...found(otherPhone).filter(isOther), ...ibansIn(text), ...cards];
}
