import { isRecord, type JsonSchema } from "../../core/model/json.ts";
import { perSchema } from "./references.ts";

const ranges: Record<string, string> = { d: "0-9", w: "_0-9A-Za-z" };
const dataKeywords = ["const", "enum", "default", "examples"];

function spelledOut(pattern: string): string {
  return pattern.replace(/\\.|\[(?:\\.|[^\]\\])*\]/gs, (piece) => {
    if (piece.startsWith("[")) {
      // After a hyphen in mid-class, the range's first character would become the end of another range.
      return piece.replace(/(?<!\[)-\\[dw]|\\(.)/gs, (whole, letter) => ranges[letter] ?? whole);
    }
    const letter = piece.slice(1);
    const range = ranges[letter.toLowerCase()];
    return range ? `[${letter in ranges ? "" : "^"}${range}]` : piece;
  });
}

function converted(node: unknown): unknown {
  if (Array.isArray(node)) return node.map(converted);
  if (!isRecord(node)) return node;
  const entries = Object.entries(node).map(([keyword, value]) => {
    if (keyword === "pattern" && typeof value === "string") return [keyword, spelledOut(value)];
    return [keyword, dataKeywords.includes(keyword) ? value : converted(value)];
  });
  return Object.fromEntries(entries);
}

/**
 * The same schema with `\d` and `\w` in its patterns written as ranges. One of them in any tool makes llama.cpp drop its
 * whole grammar, and then answer 500 whenever the model writes a call that is not valid.
 */
export const withPlainPatterns: (schema: JsonSchema) => JsonSchema = perSchema(
  (schema) => converted(schema) as JsonSchema,
);
