import { readFile, stat } from "node:fs/promises";
import { DefinitionError } from "../core/model/errors.ts";

/** A file that the user named, without any byte-order mark. Another encoding is refused: it would be misread. */
export async function readText(file: string, mostBytes: number): Promise<string> {
  const facts = await stat(file).catch(() => undefined);
  if (!facts?.isFile()) throw new DefinitionError(`There is no file at ${file}.`);
  if (facts.size > mostBytes) throw new DefinitionError(`${file} has ${facts.size} bytes; the limit is ${mostBytes}.`);
  return utf8Text(await readFile(file), file);
}

export function utf8Text(bytes: ArrayBuffer | Uint8Array, name: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new DefinitionError(`${name} is not UTF-8 text. Save it as UTF-8.`);
  }
}
