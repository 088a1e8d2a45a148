interface NamedMask {
  pattern: RegExp;
  /** Gives the match back if it is not what the mask is for. */
  hide(match: string): string;
}

const namedMasks = {
  email: {
    pattern: /(?<![\w.%+-])[\w.%+-]{1,64}@[a-z\d-]{1,63}(?:\.[a-z\d-]{1,63}){1,8}/gi,
    hide: (match) => `${match[0]}***${match.slice(match.indexOf("@"))}`,
  },
  "chinese-id": {
    pattern: /(?<![a-z\d])[1-9]\d{5}(?:18|19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])\d{3}[\dx](?![a-z\d])/gi,
    hide: keepLastFour,
  },
  phone: {
    pattern: new RegExp(
      `(?<![A-Za-z\\d]|\\d[.-])(?:${[
        /(?:(?:\+|00)?86[ -]?)?1[3-9]\d[ -]?\d{4}[ -]?\d{4}/,
        /\+\d(?:[ .()-]{0,2}\d){7,14}/,
        /(?:0\d{2,3}[ -]|[(（]0\d{2,3}[)）] ?)\d{3,4}[ -]?\d{4}/,
        /(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[.-]\d{4}/,
      ]
        .map((form) => form.source)
        .join("|")})(?![A-Za-z\\d])`,
      "g",
    ),
    hide: keepLastFour,
  },
  card: {
    pattern:
      /(?<![A-Za-z\d])[2-6]\d{3}(?:\d{10,15}|(?:[ -]\d{4}){3}(?:[ -]\d{3}(?![\d/]))??|[ -]\d{6}[ -]\d{4,5})(?![A-Za-z\d])/g,
    hide: (match) => (match.length > 19 || passesLuhn(match) ? keepLastFour(match) : match),
  },
  iban: {
    pattern: /\b[A-Z]{2}\d\d(?:[A-Z\d]{11,30}|(?: [A-Z\d]{4}){2,7}(?: [A-Z\d]{1,3})?)\b/g,
    hide: keepLastFour,
  },
  "us-ssn": { pattern: /(?<![\d-])\d{3}-\d\d-\d{4}(?![\d-])/g, hide: keepLastFour },
  ip: { pattern: /(?<![\d.])(?:(?:25[0-5]|2[0-4]\d|1?\d?\d)\.){3}\d{1,3}(?!\.?\d)/g, hide: () => "*.*.*.*" },
} satisfies Record<string, NamedMask>;

/** A kind of personal data to hide in results, or a pattern of your own, which must take linear time. */
export type Mask = keyof typeof namedMasks | RegExp;

/** Throws on a name that is no mask. */
export function checkMasks(masks: readonly Mask[]): void {
  for (const mask of masks) {
    if (mask instanceof RegExp || Object.hasOwn(namedMasks, mask)) continue;
    throw new TypeError(`There is no mask ${JSON.stringify(mask)}. Use a RegExp, or one of ${maskNames.join(", ")}.`);
  }
}

export const maskNames = Object.keys(namedMasks) as Exclude<Mask, RegExp>[];

/** `replace` is given each match with its masked form, and says what to write. */
export function applyMask(text: string, mask: Mask, replace: (match: string, masked: string) => string): string {
  if (typeof mask === "string") {
    const { pattern, hide } = namedMasks[mask];
    return text.replace(pattern, (match) => replace(match, hide(match)));
  }
  const everywhere = new RegExp(mask, `${mask.flags.replace(/[gy]/g, "")}g`);
  return text.replace(everywhere, (match) => match && replace(match, "[masked]"));
}

function keepLastFour(match: string): string {
  return match.slice(0, -4).replace(/[a-z\d]/gi, "*") + match.slice(-4);
}

export function passesLuhn(number: string): boolean {
  const digits = [...number.replace(/\D/g, "")].reverse().map(Number);
  const weighted = digits.map((digit, place) => (place % 2 === 0 ? digit : digit * 2 - (digit > 4 ? 9 : 0)));
  return weighted.reduce((sum, digit) => sum + digit, 0) % 10 === 0;
}
