import { isUtf8 } from "node:buffer";
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { isRecord } from "../../core/model/json.ts";
import { parseExact } from "../../core/model/numbers.ts";
import { linesOf, longestLine } from "./log-lines.ts";
import { stepsOf } from "./messages.ts";
import type { Problem, RecordedConversation, Traffic } from "./recording.ts";

type Read = { line: number } & ({ value: unknown } | { problem: string });

const jsonLines = /\.(?:jsonl|ndjson)(?:\.gz)?$/i;

/** The files named, and the JSON Lines files in the folders named. */
export async function logFiles(paths: readonly string[]): Promise<string[]> {
  const files: string[] = [];
  for (const path of paths) {
    const names = (await stat(path)).isDirectory() ? await readdir(path) : undefined;
    const logs = names?.filter((name) => jsonLines.test(name)).sort();
    if (logs?.length === 0) throw new Error(`${path} has no .jsonl or .jsonl.gz files.`);
    files.push(...(logs?.map((name) => join(path, name)) ?? [path]));
  }
  return files;
}

/** Logs in OpenAI's or Anthropic's format: a conversation on each line, a message on each line, or one JSON document. */
export async function* readLogs(files: readonly string[]): Traffic {
  for (const file of files) {
    let loose: { line: number; messages: unknown[] } | undefined;
    for await (const read of valuesOf(file)) {
      if ("problem" in read) yield { file, ...read };
      else if (isMessage(read.value)) {
        loose ??= { line: read.line, messages: [] };
        loose.messages.push(read.value);
      } else {
        const { value, line } = read;
        const isList = Array.isArray(value) && value.length > 0 && !value.some(isMessage);
        for (const [index, each] of (isList ? value : [value]).entries()) {
          yield conversationOf(each, file, line, isList ? `[${index}]` : "");
        }
      }
    }
    if (loose) yield conversationOf(loose.messages, file, loose.line);
  }
}

function isMessage(value: unknown): boolean {
  return isRecord(value) && !("messages" in value) && ("role" in value || /^function_call/.test(String(value.type)));
}

async function* valuesOf(file: string): AsyncGenerator<Read> {
  let line = 0;
  // In JSON Lines, a lone brace is a line that was cut off, and must not swallow the rest.
  const opener = jsonLines.test(file) ? /^\[$/ : /^[[{\s]+$/;
  let isFirst = true;
  /** An indented document, whose first line only opens it. */
  let document: string | undefined;
  try {
    for await (const written of linesOf(file)) {
      line += 1;
      if (written && !isUtf8(written)) {
        yield { line, problem: "not UTF-8 text. Save the file as UTF-8." };
        if (document !== undefined) return;
        continue;
      }
      const text = written?.toString().trim();
      if (text === "") continue;
      if (isFirst && opener.test(text ?? "")) document = "";
      isFirst = false;
      if (text === undefined || (document?.length ?? 0) > longestLine) {
        yield { line, problem: `longer than the limit of ${longestLine} bytes. Put each conversation on a line.` };
        if (document !== undefined) return;
      } else if (document === undefined) yield parsed(text, line);
      else document += `${text}\n`;
    }
  } catch (error) {
    yield { line: line + 1, problem: `the rest of the file could not be read: ${(error as Error).message}` };
    return;
  }
  if (document !== undefined) yield parsed(document, 1);
}

function parsed(text: string, line: number): Read {
  try {
    return { line, value: parseExact(text) };
  } catch (error) {
    // The parser's own message quotes the line, which may hold personal data.
    const position = / at position \d+/.exec((error as Error).message)?.[0] ?? "";
    return { line, problem: `not valid JSON${position}` };
  }
}

function conversationOf(value: unknown, file: string, line: number, index = ""): RecordedConversation | Problem {
  const record = isRecord(value) ? value : { messages: value };
  const { messages = record.input, output = [] } = record;
  const at = `${file}:${line}${index}`;
  const text = (...candidates: unknown[]): string | undefined =>
    candidates.find((each) => (typeof each === "string" && each !== "") || typeof each === "number")?.toString();
  try {
    if (!Array.isArray(messages)) throw new Error('no "messages" array, so not a conversation');
    const user = text(
      record.principal,
      record.user_id,
      record.user,
      isRecord(record.metadata) && record.metadata.user_id,
    );
    return {
      id: text(record.id) ?? at,
      principal: { id: user ?? "unknown", tenant: text(record.tenant) },
      steps: stepsOf(Array.isArray(output) ? [...messages, ...output] : messages, at),
    };
  } catch (error) {
    return { file, line, problem: `${index && `${index}: `}${(error as Error).message}` };
  }
}
