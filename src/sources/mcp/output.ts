import { isDeepStrictEqual } from "node:util";
import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/client";
import { isRecord } from "../../core/model/json.ts";
import { unquoteMarkedNumbers } from "../../core/tools/exact-json.ts";
import type { Path } from "../../core/tools/schema-walk.ts";
import { dataOfText } from "../remote/data.ts";
import { markNumbersAt, numberPathsMetaKey } from "./long-numbers.ts";

/** A server's result as it gave it, with files in place of base64, and less any text that only repeats `structuredContent`. */
export interface McpOutput {
  content: ContentBlock[];
  structuredContent?: unknown;
  /** The indentation of the text that was left out. */
  indent?: number;
  /** Where `structuredContent` had a number whose digits are now a string. */
  longNumbers?: Path[];
}

export function textOf(content: readonly ContentBlock[]): string {
  return content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");
}

/** False of what an operator or a reconcile gave as the result. */
export function isMcpOutput(output: unknown): output is McpOutput {
  const isBlock = (block: unknown): boolean => isRecord(block) && typeof block.type === "string";
  return isRecord(output) && Array.isArray(output.content) && output.content.every(isBlock);
}

export function dataOfOutput({ content, structuredContent }: McpOutput): unknown {
  if (structuredContent !== undefined) return structuredContent;
  return content.every((block) => block.type === "text") ? dataOfText(textOf(content)) : { content };
}

export function outputOf({ content, structuredContent, _meta }: CallToolResult): McpOutput {
  if (structuredContent === undefined) return { content };
  const paths = _meta?.[numberPathsMetaKey];
  const numbers = Array.isArray(paths) && paths.length > 0 && paths.every(Array.isArray) && { longNumbers: paths };
  const [only] = content;
  const copy = content.length === 1 && only?.type === "text" ? only.text : undefined;
  // A copy would take half the size budget, and would escape rules that hide a field.
  if (copy === undefined || !isDeepStrictEqual(dataOfText(copy), structuredContent)) {
    return { content, structuredContent, ...numbers };
  }
  const indent = /^[[{]\n( +)/.exec(copy)?.[1]?.length;
  return { content: [], structuredContent, ...(indent && { indent }), ...numbers };
}

/** The server's result again. Its long numbers are marked, so its text must pass through `unquoteMarkedNumbers`. */
export function resultFrom(output: McpOutput): CallToolResult {
  const { content, structuredContent: data } = output;
  if (data === undefined) return { content };
  const structuredContent = markNumbersAt(data, output.longNumbers ?? []);
  if (content.length > 0) return { content, structuredContent };
  const text = unquoteMarkedNumbers(JSON.stringify(structuredContent, null, output.indent));
  return { content: [{ type: "text", text }], structuredContent };
}
