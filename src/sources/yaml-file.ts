import { type Document, LineCounter, parseDocument } from "yaml";
import { DefinitionError } from "../core/model/errors.ts";
import { readText } from "./text-file.ts";

/** What a person most likely did to a line that is not valid YAML, to follow the parser's message. It may be empty. */
export function yamlHint(line: string): string {
  if (/^[\s-]*[\w-]*(：|:?[\u00a0\u3000])/.test(line)) return " The line has a full-width colon or an unusual space.";
  if (line.startsWith("```")) return " Remove the Markdown fence.";
  if (/^\s*\/[/*]/.test(line)) return " Remove the comment, or start it with #.";
  return /: .*: /.test(line) ? ' Quote text that holds ": ".' : "";
}

/** A YAML or JSON file that the user named. A slip in its syntax is thrown, with its line. */
export async function readYaml(
  file: string,
  mostBytes: number,
): Promise<{ document: Document; lineCounter: LineCounter }> {
  return parseYaml(await readText(file, mostBytes), file);
}

/** `file` names the text in a message. */
export function parseYaml(saved: string, file: string): { document: Document; lineCounter: LineCounter } {
  const text = saved.replace(/\r\n?/g, "\n");
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, merge: true, prettyErrors: false });
  const [error] = document.errors;
  if (!error) return { document, lineCounter };
  const { line } = lineCounter.linePos(error.pos[0]);
  throw new DefinitionError(`${file}:${line}: ${error.message}.${yamlHint(text.split("\n")[line - 1] ?? "")}`);
}
