import type { Json } from "../model/json.ts";
import { mapText } from "./normalise.ts";
import { clip } from "./text.ts";

/** Controls, direction marks, zero-width and blank-looking characters. Tabs and line ends are left alone. */
const invisible =
  /\r(?!\n)|(?![\t\n\r])[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800\u2000-\u200a]/gu;
const endsInEmoji = /[\p{Extended_Pictographic}\p{Emoji_Modifier}]\ufe0f?$/u;
const startsWithEmoji = /^\p{Extended_Pictographic}/u;

/** A copy in which each character that an approver could not see is written out, as `⟦U+202E⟧`. */
export function revealInvisible(value: Json): Json {
  return mapText(value, revealInvisibleText);
}

export function revealInvisibleText(text: string): string {
  return text.replace(invisible, (character: string, at: number) => {
    if (isPartOfEmoji(text, at)) return character;
    return `⟦U+${(character.codePointAt(0) as number).toString(16).toUpperCase().padStart(4, "0")}⟧`;
  });
}

function isPartOfEmoji(text: string, at: number): boolean {
  if (!endsInEmoji.test(text.slice(Math.max(0, at - 3), at))) return false;
  if (text[at] === "\ufe0f") return text[at - 1] !== "\ufe0f";
  return text[at] === "\u200d" && startsWithEmoji.test(text.slice(at + 1, at + 3));
}

/** A name or id from a model, made fit to store and show. */
export function cleanName(name: unknown): string {
  return revealInvisibleText(clip(typeof name === "string" ? name : "", 128).toWellFormed());
}
