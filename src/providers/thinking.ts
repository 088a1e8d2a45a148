const opening = "<think>";
const closing = "</think>";

function isQuoted(before: string): boolean {
  const isOdd = (text: string, mark: RegExp): boolean => (text.match(mark)?.length ?? 0) % 2 === 1;
  const line = before.slice(before.lastIndexOf("\n") + 1).replace(/\\./g, "");
  return isOdd(before, /^[ \t]*(```|~~~)/gm) || isOdd(line, /`/g) || isOdd(line, /"/g);
}

/**
 * Where the closing tag is, when the chat template wrote the opening one into the prompt. An answer may also speak of
 * the tag, so it counts only where no sentence could hold it: on a line of its own, or hard on the end of a sentence.
 * Chinese has no space there in any case, so after its stops the tag must also end the line.
 */
function loneClosingIn(text: string): number {
  const { index = -1 } = /(?<=^|[\n。！？])<\/think>(?=\r?\n|$)|(?<=[.!?])<\/think>/.exec(text) ?? {};
  if (index < 0) return index;
  const before = text.slice(0, index);
  const isIntroduced = /[:：]$/.test(before.trimEnd());
  return before.includes(opening) || isIntroduced || isQuoted(before) ? -1 : index;
}

/** The answer in text that reasoning leads, as from a server with no reasoning parser. An unclosed block is all reasoning. */
export function withoutThinking(text: string): string {
  const isOpened = text.trimStart().startsWith(opening);
  const end = isOpened ? text.indexOf(closing) : loneClosingIn(text);
  if (end < 0) return isOpened ? "" : text;
  return text.slice(end + closing.length).trimStart();
}

/**
 * `withoutThinking` for a stream. Text is held back only while it could still be the block or its opening tag. Reasoning
 * with no opening tag passes, since until its end it can't be told from an answer.
 */
export function hidingThinking(onText: (delta: string) => void): (delta: string) => void {
  let state: "before" | "thinking" | "after" | "answering" = "before";
  let held = "";
  return (delta) => {
    if (state === "answering") return onText(delta);
    held += delta;
    if (state === "before") {
      if (held.trimStart().startsWith(opening)) state = "thinking";
      else if (opening.startsWith(held.trimStart())) return;
    }
    if (state === "thinking") {
      const end = held.indexOf(closing);
      held = end < 0 ? held.slice(-closing.length) : held.slice(end + closing.length);
      if (end < 0) return;
      state = "after";
    }
    if (state === "after") held = held.trimStart();
    if (held === "") return;
    state = "answering";
    onText(held);
  };
}
