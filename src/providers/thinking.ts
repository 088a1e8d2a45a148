const opening = "<think>";
const closing = "</think>";

/** The answer in text that a `<think>` block leads, as from a server with no reasoning parser. An unclosed block is all reasoning. */
export function withoutThinking(text: string): string {
  if (!text.trimStart().startsWith(opening)) return text;
  const end = text.indexOf(closing);
  return end < 0 ? "" : text.slice(end + closing.length).trimStart();
}

/** `withoutThinking` for a stream. Text is held back only while it could still be the block or its opening tag. */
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
