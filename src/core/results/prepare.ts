import type { Alteration, SecretRules } from "../model/alteration.ts";
import type { Issue } from "../model/errors.ts";
import type { FileData } from "../model/file.ts";
import { type Awaitable, isRecord, type Json } from "../model/json.ts";
import type { Truncation } from "../model/outcome.ts";
import { isLossy, markSchemaChanges, summarise } from "./alterations.ts";
import { clean } from "./clean.ts";
import { excessOf, filesDescribed, filesIn } from "./files.ts";
import { flattenHtml } from "./html.ts";
import { toJson, UnserialisableError } from "./normalise.ts";
import { type Mask, redactText } from "./redact.ts";
import { compareStandIns, type StandIns } from "./stand-ins.ts";
import { clip } from "./text.ts";

export interface PrepareOptions {
  output?: { validate(value: unknown): Awaitable<{ value: unknown } | { issues: readonly Issue[] }> };
  /** The attempt's credentials. */
  secrets: readonly string[];
  masks: readonly Mask[];
  rules?: SecretRules;
  html?: "text";
  resultBytes: number;
  storedResultBytes: number;
  fileBytes?: number;
}

/** A result before secrets, masks and `html` altered it. It holds no credentials. */
export interface Original {
  output: Json;
  /** Each value that was taken out, with what took its place. */
  removed: [string, string][];
}

export interface PreparedResult {
  /** When `truncated`, the first page of the output's JSON text, as a string. When `withheld`, null. */
  output: Json;
  truncated?: Truncation;
  /** The JSON text of the whole cleaned output, when it was cut. */
  full?: string;
  withheld?: string;
  altered?: Alteration[];
  files?: FileData[];
  original?: Original;
  standIns?: StandIns;
}

export interface Page {
  text: string;
  nextOffset?: number;
  totalBytes: number;
}

/** Room in a page's budget for the envelope around it. */
const envelopeBytes = 1024;

/** More room, on a first page, for what the envelope says of alterations. */
const alterationBytes = 768;

/** Turns what a tool returned into what may be stored and shown. It never rejects: the call has already happened. */
export async function prepareResult(raw: unknown, given: PrepareOptions): Promise<PreparedResult> {
  try {
    const options = {
      ...given,
      rules: isRecord(raw) && Array.isArray(raw.content) ? intoBlocks(given.rules, raw.textField) : given.rules,
    };
    const checked = options.output ? await options.output.validate(raw) : { value: raw };
    if ("issues" in checked) {
      // Only where: a schema library's message may quote the value.
      const fields = [...new Set(checked.issues.map((issue) => issue.path || "the top level"))].join(", ");
      return withhold(`it does not match the tool's output schema at ${clip(redactText(fields, options), 300)}`);
    }
    const marks: Alteration[] = [];
    const json = toJson(checked.value, (path) => marks.push({ path, kind: "json" }));
    if (options.output) markSchemaChanges(raw, json, marks);
    const text = options.html === "text" ? await flattenHtml(json, marks) : json;
    const cleaned = clean(text, options);
    // A path is made of the result's own keys, which may be what a mask or a credential is to hide.
    const shown = summarise(marks).map((mark) => ({ ...mark, path: cleanPath(mark.path, options) }));
    const altered = summarise([...shown, ...cleaned.altered]);
    const result = withinBudget(cleaned.value, options, altered.length > 0 ? alterationBytes : 0);
    const returned = filesIn(raw);
    const files = returned.size > 0 ? filesDescribed(cleaned.value, returned) : [];
    const excess = excessOf(files, options.fileBytes ?? Number.POSITIVE_INFINITY);
    if (excess) return withhold(`its files are ${excess}`);
    if (files.length > 0) result.files = files;
    if (altered.length > 0) result.altered = altered;
    if (altered.some(({ kind }) => isLossy(kind)) && JSON.stringify(json).length <= options.storedResultBytes) {
      const removed = [...cleaned.removed, ...(text === json ? [] : clean(json, options).removed)];
      result.original = { output: clean(json, { secrets: options.secrets, rules: "keep" }).value, removed };
    }
    const standIns = compareStandIns(cleaned.altered.length > 0 ? text : cleaned.value, cleaned.value);
    if (standIns.given.length + standIns.literal.length > 0) result.standIns = standIns;
    return result;
  } catch (error) {
    return withhold(error instanceof UnserialisableError ? error.message : "it could not be turned into JSON");
  }
}

/** An MCP result wraps its data, as structured content or as JSON text. A path names the data, wherever it is. */
function intoBlocks(rules: SecretRules | undefined, textField: unknown): SecretRules | undefined {
  if (typeof rules !== "object") return rules;
  const wrappings = ["structuredContent", "content.text", ...(textField ? [`structuredContent.${textField}`] : [])];
  const everywhere = (paths: readonly string[] = []): string[] =>
    paths.flatMap((path) => [path, ...wrappings.map((wrapping) => `${wrapping}.${path}`)]);
  return { keep: everywhere(rules.keep), hide: everywhere(rules.hide) };
}

function cleanPath(path: string, { secrets, masks }: PrepareOptions): string {
  return redactText(path, { secrets, masks });
}

function withhold(reason: string): PreparedResult {
  return { output: null, withheld: `The result was withheld because ${reason}.` };
}

function withinBudget(
  output: Json,
  { resultBytes, storedResultBytes }: PrepareOptions,
  spareBytes: number,
): PreparedResult {
  let full = JSON.stringify(output);
  const bytes = Buffer.byteLength(full);
  if (bytes <= resultBytes) return { output };
  if (bytes > storedResultBytes) {
    const mark = `…[cut: the result had ${bytes} bytes, and the rest was not kept]`;
    const start = Buffer.from(full.slice(0, storedResultBytes));
    full = start.toString("utf8", 0, characterStart(start, Math.max(0, storedResultBytes - mark.length - 2))) + mark;
  }
  const {
    text,
    totalBytes,
    nextOffset = totalBytes,
  } = readPage(full, 0, Math.max(resultBytes / 2, resultBytes - spareBytes));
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
