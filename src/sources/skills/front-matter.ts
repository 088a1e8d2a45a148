import { isMap, isScalar, LineCounter, parseDocument } from "yaml";
import { yamlHint } from "../yaml-file.ts";

export interface FrontMatter {
  /** The top-level fields whose value is text, each with its line in the file. */
  fields: Map<string, { text: string; line: number; comment: boolean }>;
  body: string;
}

export class SkillFault extends Error {
  readonly line: number;

  constructor(line: number, message: string) {
    super(message);
    this.line = line;
  }
}

const fence = /^---\s*$/;

/** Splits a SKILL.md into its header and its Markdown. Throws `SkillFault`. */
export function readFrontMatter(text: string): FrontMatter {
  const lines = text.split(/\r\n?|\n/);
  const opening = lines.findIndex((line) => line.trim() !== "");
  if (!fence.test(lines[opening] ?? "")) {
    throw new SkillFault(Math.max(opening + 1, 1), "The file must begin with a line of ---, then its YAML header.");
  }
  const closing = lines.findIndex((line, index) => index > opening && fence.test(line));
  if (closing < 0) throw new SkillFault(opening + 1, "The header that opens here is never closed by a line of ---.");

  const header = lines.slice(opening + 1, closing).join("\n");
  const written = parseHeader(header);
  const { document, lineCounter } = written.document.errors.length > 0 ? parseHeader(quoteProse(header)) : written;
  const lineAt = (offset: number): number => opening + 1 + lineCounter.linePos(offset).line;
  const [error] = document.errors;
  if (error) {
    const line = lineAt(error.pos[0]);
    throw new SkillFault(line, `The header is not valid YAML: ${error.message}.${yamlHint(lines[line - 1] ?? "")}`);
  }
  if (!isMap(document.contents)) {
    const hint = yamlHint(lines[opening + 1] ?? "");
    throw new SkillFault(opening + 2, `The header must hold \`name:\` and \`description:\`.${hint}`);
  }

  const fields: FrontMatter["fields"] = new Map();
  for (const { key, value } of document.contents.items) {
    if (!isScalar(key) || !isScalar(value)) continue;
    const comment = value.type === "PLAIN" && Boolean(value.comment);
    fields.set(String(key.value), {
      text: String(value.value ?? "").trim(),
      line: lineAt(key.range?.[0] ?? 0),
      comment,
    });
  }
  const body = lines.slice(closing + 1).join("\n");
  return { fields, body: body.trim() };
}

function parseHeader(header: string): { document: ReturnType<typeof parseDocument>; lineCounter: LineCounter } {
  const lineCounter = new LineCounter();
  // The failsafe schema keeps `name: 2024` and `description: No` as text.
  const document = parseDocument(header, { schema: "failsafe", lineCounter, prettyErrors: false, logLevel: "silent" });
  return { document, lineCounter };
}

/** Quotes values that were meant as prose, such as `Fares: city and airport` or `[file] [format]`. No line moves. */
function quoteProse(header: string): string {
  return header.replace(/^([\w-]+:[ \t]+)(\S.*(?:\n[ \t]+\S.*)*)/gm, (whole, key: string, value: string) => {
    const prose = /^[^"'[{|>#]/.test(value) ? /:(\s|$)|^[`@*]/.test(value) : /^\[[^[\]]*\][ \t]*[^\s#]/.test(value);
    return prose ? `${key}'${value.replaceAll("'", "''")}'` : whole;
  });
}
