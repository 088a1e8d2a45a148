import type { Path } from "./schema-walk.ts";

export type TextFault = { kind: "deep" | "unfinished" } | { kind: "doubled"; path: Path };

/** An open container: an object's keys so far, and the key or index that is being read. */
interface Frame {
  keys?: Set<string>;
  step: string | number;
}

/** Finds, in one pass, what `JSON.parse` would hide or not explain. It does not check the grammar. */
export function scanJsonText(text: string, deepest: number): TextFault | undefined {
  const frames: Frame[] = [];
  let fault: TextFault | undefined;
  let expectsKey = false;
  for (let at = 0; at < text.length; at++) {
    const character = text[at] as string;
    const frame = frames[frames.length - 1];
    if (character === '"') {
      const end = closingQuote(text, at);
      if (end < 0) return { kind: "unfinished" };
      if (expectsKey && frame?.keys) {
        frame.step = decodeKey(text.slice(at + 1, end));
        if (frame.keys.has(frame.step)) fault ??= { kind: "doubled", path: frames.map(({ step }) => step) };
        frame.keys.add(frame.step);
      }
      expectsKey = false;
      at = end;
    } else if (character === "{" || character === "[") {
      expectsKey = character === "{";
      if (frames.push(expectsKey ? { keys: new Set(), step: "" } : { step: 0 }) > deepest) return { kind: "deep" };
    } else if (character === "}" || character === "]") frames.pop();
    else if (character === "," && frame) {
      if (frame.keys) expectsKey = true;
      else frame.step = (frame.step as number) + 1;
    }
  }
  return frames.length > 0 ? { kind: "unfinished" } : fault;
}

function closingQuote(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text[at - 1 - backslashes] === "\\") backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return -1;
}

function decodeKey(written: string): string {
  if (!written.includes("\\")) return written;
  try {
    return JSON.parse(`"${written}"`);
  } catch {
    return written;
  }
}
