const stringOrNumber = /"(?:[^"\\]+|\\.)*"?|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/gs;

/** Parses another system's JSON. An integer too large for a number keeps its digits, as a string. */
export function parseKeepingDigits(text: string): unknown {
  const parsed: unknown = JSON.parse(text);
  if (!/\d{16}/.test(text)) return parsed;
  const isRounded = (token: string): boolean => /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token));
  return JSON.parse(text.replace(stringOrNumber, (token) => (isRounded(token) ? `"${token}"` : token)));
}

/** The value that the text spells in JSON, or else the text itself. */
export function dataOfText(text: string): unknown {
  try {
    return parseKeepingDigits(text);
  } catch {
    return text;
  }
}
