import { constants } from "node:fs";
import { open, readdir, realpath } from "node:fs/promises";
import { join, relative, sep, win32 } from "node:path";
import { refuse } from "../../core/model/errors.ts";
import { findSecrets } from "../../core/results/secrets.ts";
import type { Span } from "../../core/results/spans.ts";

const mostListedFiles = 200;
const deepestListed = 5;

export function isHidden(name: string): boolean {
  return name.startsWith(".") || name === "node_modules";
}

/**
 * Reads a text file that is inside `root`, a real path. Throws a `Refusal` whose message names no other path.
 * A missing file and a link that leads out get one answer, so that nothing outside can be probed for.
 */
export async function readInside(root: string, path: string, mostBytes: number): Promise<string> {
  const parts = path.split(/[\\/]/).filter((part) => part !== "" && part !== ".");
  if (win32.isAbsolute(path) || parts.includes("..")) {
    throw refuse("FORBIDDEN", "A path must be relative to the skill's folder, and stay inside it.");
  }
  const absent = refuse("FORBIDDEN", "The skill's folder holds no such file. Links that lead out of it are not read.");
  const real = await realpath(join(root, ...parts)).catch(() => "");
  if (!real.startsWith(root + sep) || relative(root, real).split(sep).some(isHidden)) throw absent;

  // Without O_NONBLOCK, opening a named pipe would wait for ever.
  const file = await open(real, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const facts = await file.stat();
    if (!facts.isFile()) throw absent;
    if (facts.size > mostBytes) {
      throw refuse("INVALID_ARGUMENT", `The file has ${facts.size} bytes, and the limit is ${mostBytes}.`);
    }
    return decode(await file.readFile());
  } finally {
    await file.close();
  }
}

function decode(bytes: Uint8Array): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw refuse("INVALID_ARGUMENT", "The file is not UTF-8 text. If it is text, save it as UTF-8.");
  }
}

/** The skill's files, shallowest first, with `/` between folders. Links are not followed. */
export async function listFiles(root: string): Promise<string[]> {
  const files: string[] = [];
  const folders: string[][] = [[]];
  for (const parts of folders) {
    const entries = await readdir(join(root, ...parts), { withFileTypes: true }).catch(() => []);
    for (const entry of entries.filter(({ name }) => !isHidden(name))) {
      if (entry.isDirectory() && parts.length < deepestListed) folders.push([...parts, entry.name]);
      if (entry.isFile()) files.push([...parts, entry.name].join("/"));
    }
    if (files.length >= mostListedFiles) break;
  }
  return files.slice(0, mostListedFiles).sort();
}

/** Cuts at a line's end where there is one, and never through a character. Joined, the pages are the text. */
export function paginate(text: string, pageCharacters: number): string[] {
  const pages: string[] = [];
  const secrets = findSecrets(text).sort((a, b) => a.start - b.start);
  let start = 0;
  while (text.length - start > pageCharacters) {
    const window = text.slice(start, start + pageCharacters);
    const lineEnd = window.lastIndexOf("\n") + 1;
    const page = lineEnd > pageCharacters / 2 ? window.slice(0, lineEnd) : window.replace(/[\ud800-\udbff]$/, "");
    const end = clearOf(secrets, start + page.length);
    pages.push(text.slice(start, end));
    start = end;
  }
  return [...pages, text.slice(start)];
}

/** Room for the name that shows a value to be a secret. */
const nameCharacters = 200;

/** Moves a cut to the end of a secret that it would split, or part from its name: the runtime cleans each page alone. */
function clearOf(secrets: readonly Span[], cut: number): number {
  let end = cut;
  for (const secret of secrets) if (secret.start - nameCharacters < end && secret.end > end) end = secret.end;
  return end;
}
