import type { Json } from "../model/json.ts";
import type { Truncation } from "../model/outcome.ts";
import type { CompiledSchema } from "../tools/schema.ts";
import { htmlToText, isHtmlDocument, isHtmlFragment } from "./html.ts";
import { mapText, toJson, UnserialisableError } from "./normalise.ts";
import { type Mask, redact, redactText } from "./redact.ts";
import { clip } from "./text.ts";

export interface PrepareOptions {
  output?: CompiledSchema;
  secrets: readonly string[];
  masks: readonly Mask[];
  resultBytes: number;
  storedResultBytes: number;
}

export interface PreparedResult {
  /** When `truncated`, the first page of the output's JSON text, as a string. When `withheld`, null. */
  output: Json;
  truncated?: Truncation;
  /** The JSON text of the whole cleaned output, when it was cut. */
  full?: string;
  withheld?: string;
}

export interface Page {
  text: string;
  nextOffset?: number;
  totalBytes: number;
}

/** Room in a page's budget for the envelope around it. */
const envelopeBytes = 1024;

/** Turns what a tool returned into what may be stored and shown. It never rejects: the call has already happened. */
export async function prepareResult(raw: unknown, options: PrepareOptions): Promise<PreparedResult> {
  try {
    const checked = options.output ? await options.output.validate(raw) : { value: raw };
    if ("issues" in checked) {
      // Only where: a schema library's message may quote the value.
      const fields = [...new Set(checked.issues.map((issue) => issue.path || "the top level"))].join(", ");
      return withhold(`it does not match the tool's output schema at ${clip(redactText(fields, options), 300)}`);
    }
    return withinBudget(redact(withoutHtml(toJson(checked.value)), options), options);
  } catch (error) {
    return withhold(error instanceof UnserialisableError ? error.message : "it could not be turned into JSON");
  }
}

function withhold(reason: string): PreparedResult {
  return { output: null, withheld: `The result was withheld because ${reason}.` };
}

function withoutHtml(json: Json): Json {
  if (typeof json === "string" && isHtmlFragment(json)) return htmlToText(json);
  return mapText(json, (text) => (text.length > 12 && isHtmlDocument(text) ? htmlToText(text) : text));
}

function withinBudget(output: Json, { resultBytes, storedResultBytes }: PrepareOptions): PreparedResult {
  let full = JSON.stringify(output);
  const bytes = Buffer.byteLength(full);
  if (bytes <= resultBytes) return { output };
  if (bytes > storedResultBytes) {
    const mark = `…[cut: the result had ${bytes} bytes, and the rest was not kept]`;
    const start = Buffer.from(full.slice(0, storedResultBytes));
    full = start.toString("utf8", 0, characterStart(start, Math.max(0, storedResultBytes - mark.length - 2))) + mark;
  }
  const { text, totalBytes, nextOffset = totalBytes } = readPage(full, 0, resultBytes);
  return { output: text, truncated: { totalBytes, nextOffset }, full };
}

/**
 * The page at a byte offset. It never cuts a character, and still fits `pageBytes` once it is escaped as a JSON string
 * and enveloped, so a page is never cut again.
 */
export function readPage(full: string, offset: number, pageBytes: number): Page {
  const bytes = Buffer.from(full);
  const start = characterStart(bytes, Math.min(Math.max(0, Math.trunc(offset) || 0), bytes.length));
  let room = pageBytes - Math.min(envelopeBytes, Math.ceil(pageBytes / 2));
  let end = start;
  for (; end < bytes.length && room > 0; end++) room -= bytes[end] === 0x22 || bytes[end] === 0x5c ? 2 : 1;
  end = characterStart(bytes, end);
  if (end === start) end = characterStart(bytes, Math.min(start + 4, bytes.length));
  const page = { text: bytes.toString("utf8", start, end), totalBytes: bytes.length };
  return end < bytes.length ? { ...page, nextOffset: end } : page;
}

function characterStart(bytes: Buffer, offset: number): number {
  let start = offset;
  while (start > 0 && ((bytes[start] ?? 0) & 0xc0) === 0x80) start--;
  return start;
}
