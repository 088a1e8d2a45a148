import { isDeepStrictEqual } from "node:util";
import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/client";
import { base64Of, type FileData, file, isFileInfo } from "../../core/model/file.ts";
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
  /** The field of `structuredContent` whose text was left out, if it was not the whole as JSON. */
  textField?: string;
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

/** A copy with each part for which `swap` gives something replaced by that. */
function swapped(value: unknown, swap: (part: unknown) => unknown): unknown {
  const other = swap(value);
  if (other !== undefined) return other;
  if (Array.isArray(value)) return value.map((item) => swapped(item, swap));
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, swapped(field, swap)]));
}

function fileOf(base64: string, mediaType = "", name?: string): FileData {
  const bytes = Buffer.from(base64, "base64");
  try {
    return file(bytes, { mediaType, name });
  } catch {
    // The block keeps the server's own word for its type.
    return file(bytes, { mediaType: "application/octet-stream", name });
  }
}

/** Some servers repeat a picture's base64 in `structuredContent`, so it is replaced there too. */
function withFiles(output: McpOutput): McpOutput {
  const files = new Map<unknown, FileData>();
  const take = (base64: string, mediaType?: string, name?: string): FileData => {
    const taken = fileOf(base64, mediaType, name);
    if (base64 !== "") files.set(base64, taken);
    return taken;
  };
  const content = output.content.map((block) => {
    if (block.type === "image" || block.type === "audio") return { ...block, data: take(block.data, block.mimeType) };
    if (block.type !== "resource" || !("blob" in block.resource)) return block;
    const { blob, mimeType, uri } = block.resource;
    return { ...block, resource: { ...block.resource, blob: take(blob, mimeType, uri.split("/").at(-1)) } };
  }) as ContentBlock[];
  if (files.size === 0 || output.structuredContent === undefined) return { ...output, content };
  return { ...output, content, structuredContent: swapped(output.structuredContent, (part) => files.get(part)) };
}

export function outputOf({ content, structuredContent, _meta }: CallToolResult): McpOutput {
  if (structuredContent === undefined) return withFiles({ content });
  const paths = _meta?.[numberPathsMetaKey];
  const numbers = Array.isArray(paths) && paths.length > 0 && paths.every(Array.isArray) && { longNumbers: paths };
  const [only] = content;
  // A copy would take half the size budget, and would escape rules that hide a field.
  const copy = content.length === 1 && only?.type === "text" ? only.text : undefined;
  const isBare = copy !== undefined && Object.keys(only ?? {}).length === 2;
  const fields = isBare && isRecord(structuredContent) ? Object.entries(structuredContent) : [];
  // A rule's path must be able to name the field.
  const [textField] = fields.find(([name, value]) => value === copy && /^\w+$/.test(name)) ?? [];
  if (textField !== undefined) return { content: [], structuredContent, textField, ...numbers };
  if (copy === undefined || !isDeepStrictEqual(dataOfText(copy), structuredContent)) {
    return withFiles({ content, structuredContent, ...numbers });
  }
  const indent = /^[[{]\n( +)/.exec(copy)?.[1]?.length;
  return { content: [], structuredContent, ...(indent && { indent }), ...numbers };
}

/** The output with the content of the call's files back in their places. */
export function withBase64(output: McpOutput, files: readonly FileData[]): McpOutput {
  if (files.length === 0) return output;
  const base64 = new Map(files.map((each) => [each.id, base64Of(each)]));
  return swapped(output, (part) => (isFileInfo(part) ? base64.get(part.id) : undefined)) as McpOutput;
}

/** The server's result again. Its long numbers are marked, so its text must pass through `unquoteMarkedNumbers`. */
export function resultFrom(output: McpOutput): CallToolResult {
  const { content, structuredContent: data } = output;
  if (data === undefined) return { content };
  const structuredContent = markNumbersAt(data, output.longNumbers ?? []);
  if (content.length > 0) return { content, structuredContent };
  const field = output.textField !== undefined && isRecord(data) ? data[output.textField] : undefined;
  const text =
    typeof field === "string" ? field : unquoteMarkedNumbers(JSON.stringify(structuredContent, null, output.indent));
  return { content: [{ type: "text", text }], structuredContent };
}
