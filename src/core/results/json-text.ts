import { endOfRun, type Span } from "./spans.ts";

/** A string or a number in a JSON text. */
export interface Scalar extends Span {
  value: string | number;
  steps: readonly (string | number)[];
  isKey: boolean;
  /** The `name` or `key` that came before it in its object, or that comes right after it. */
  label?: string;
}

const deepest = 200;
const labelAfter = /\s{0,80},\s{0,80}"(?:name|key)"\s{0,8}:\s{0,8}"([^"\\]{1,96})"/iy;
const digits = /[\d.eE+-]*/y;

export function isJsonText(text: string): boolean {
  if (!/^\s*[[{]/.test(text.slice(0, 64)) || !/[\]}]\s*$/.test(text.slice(-64))) return false;
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Walks valid JSON text with the place of each scalar, so that one can be replaced and the layout kept. */
export function* scalarsIn(text: string): Generator<Scalar> {
  const steps: (string | number)[] = [];
  const labels: (string | undefined)[] = [];
  let isKey = false;
  for (let start = 0; start < text.length; start++) {
    const character = text[start] as string;
    const last = steps.length - 1;
    if (character === "{" || character === "[") {
      isKey = character === "{";
      labels[steps.push(isKey ? "" : 0) - 1] = undefined;
    } else if (character === "}" || character === "]") {
      steps.pop();
      isKey = false;
    } else if (character === ",") {
      const step = steps[last];
      isKey = typeof step === "string";
      if (typeof step === "number") steps[last] = step + 1;
    } else if (character === '"' || character === "-" || (character >= "0" && character <= "9")) {
      const end = character === '"' ? endOfString(text, start) : endOfRun(text, start, digits);
      const value = JSON.parse(text.slice(start, end)) as string | number;
      if (isKey) steps[last] = value;
      labelAfter.lastIndex = end;
      const label = labels[last] ?? labelAfter.exec(text)?.[1];
      yield { start, end, value, steps: last < deepest ? steps : steps.slice(-deepest), isKey, label };
      if (!isKey && /^(?:name|key)$/i.test(String(steps[last]))) labels[last] = String(value);
      isKey = false;
      start = end - 1;
    }
  }
}

function endOfString(text: string, start: number): number {
  let at = start + 1;
  while (text[at] !== '"') at += text[at] === "\\" ? 2 : 1;
  return at + 1;
}
