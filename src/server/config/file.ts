import { readFile, stat } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import {
  type Document,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  parseDocument,
  visit,
  type YAMLError,
} from "yaml";
import { check, type Problem } from "./issues.ts";
import { ConfigError, type Path, Place } from "./place.ts";
import { configSettings, type Settings } from "./settings.ts";

export interface Config {
  settings: Settings;
  /** Its absolute path, if it came from a file. */
  file?: string;
  /** Relative paths start here. */
  folder: string;
  place: Place;
}

type Environment = Readonly<Record<string, string | undefined>>;

const mostBytes = 4 * 1024 * 1024;
const mostProblems = 20;
const variable = /\$\$\{|\$\{([^}]*)\}?/g;

const quoteIt = "If the value is an expression or other text, put it in single quotes.";
const adviceByCode: Partial<Record<YAMLError["code"], string>> = {
  TAB_AS_INDENT: "Indent with spaces.",
  DUPLICATE_KEY: "Remove one of them, or merge the two.",
  BAD_INDENT: "Line it up with its neighbours, and close any bracket above it.",
  BAD_DQ_ESCAPE: "A backslash is safe in single quotes.",
  MULTILINE_IMPLICIT_KEY: 'A key ends with ":" and a space. A full-width "：" or a no-break space does not count.',
  MULTIPLE_DOCS: 'Remove the "---" line.',
  BLOCK_AS_IMPLICIT_KEY: `Check the indentation of this line and the next. ${quoteIt}`,
  BAD_SCALAR_START: quoteIt,
  TAG_RESOLVE_FAILED: quoteIt,
  UNEXPECTED_TOKEN: quoteIt,
};

/** The deepest node on the path, and where its key is written. */
function follow(document: Document, path: Path): { node: unknown; offset: number } {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const step of path) {
    const holder = isAlias(node) ? node.resolve(document) : node;
    const pair = isMap(holder) ? holder.items.find(({ key }) => String(key) === String(step)) : undefined;
    node = isSeq(holder) ? holder.items[Number(step)] : pair?.value;
    const written = (pair?.key ?? node) as Node | undefined;
    if (!written?.range) return { node: undefined, offset };
    offset = written.range[0];
  }
  return { node, offset };
}

/** Fills in `${NAME}` and `${NAME:-default}` in values. It comes after parsing, so no variable can add a key. */
function fillVariables(document: Document, env: Environment, report: (offset: number, problem: string) => void): void {
  visit(document, {
    Scalar(role, node): void {
      if (role === "key" || typeof node.value !== "string") return;
      node.value = node.value.replace(variable, (match, inside: string | undefined) => {
        if (inside === undefined) return "${";
        const [, name, fallback] = /^\$\{([A-Za-z_]\w*)(?::-(.*))?\}$/s.exec(match) ?? [];
        const value = name && (env[name] || fallback);
        if (value !== undefined) return value;
        const problem = name
          ? `The environment variable ${name} is not set, or is empty. Set it, or write \${${name}:-default}.`
          : `A variable is written \${NAME}. For those characters themselves, write $\${.`;
        report(node.range?.[0] ?? 0, problem);
        return match;
      });
    },
  });
}

/** Where YAML guessed another type than the setting has: `args: [8080]`, `port: ${PORT}`, or an empty section. */
function retype(document: Document, { path, expected }: Problem): boolean {
  const { node } = follow(document, path);
  if (!isScalar(node)) return false;
  const { value, source } = node;
  if (value === null && (expected === "object" || expected === "record")) node.value = {};
  else if (expected === "string" && (typeof value === "number" || typeof value === "boolean")) node.value = source;
  else if (expected === "number" && typeof value === "string" && /^\d+$/.test(value)) node.value = Number(value);
  else if (expected === "boolean" && (value === "true" || value === "false")) node.value = value === "true";
  else return false;
  return true;
}

/** With `sections`, the others are left at their defaults, unchecked. */
export function parseConfig(
  saved: string,
  file: string,
  env: Environment = process.env,
  sections?: readonly string[],
): Config {
  const text = saved.replace(/\r\n?/g, "\n");
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, merge: true, prettyErrors: false, stringKeys: true });
  const position = (offset: number): string => `${file}:${lineCounter.linePos(offset).line}`;
  const place = new Place((path) => position(follow(document, path).offset));
  const faults: { offset: number; line: string }[] = [];
  const report = (offset: number, problem: string): void =>
    void faults.push({ offset, line: `${position(offset)}: ${problem}` });
  const failure = (): ConfigError => {
    const lines = faults.sort((a, b) => a.offset - b.offset).map(({ line }) => line);
    return new ConfigError(lines.slice(0, mostProblems).join("\n"));
  };

  // One slip in the syntax sets off a run of further errors, which only mislead.
  const [slip] = [...document.errors, ...document.warnings].sort((a, b) => a.pos[0] - b.pos[0]);
  if (text.trimStart().startsWith("```")) {
    report(text.indexOf("```"), "Remove the Markdown fence around the file.");
  } else if (slip) {
    const advice = /\$\{/.test(text.slice(Math.max(0, slip.pos[0] - 1), slip.pos[0] + 2))
      ? "Inside [ ] or { }, put a variable in quotes."
      : (adviceByCode[slip.code] ?? "");
    report(slip.pos[0], `${slip.message.replace(/[.;] please use.*|\.$/, "")}. ${advice}`.trim());
  } else if (!isMap(document.contents)) {
    report(0, 'Expected keys and values, such as "sources:". `countersign init` writes an example.');
  } else {
    if (sections) document.contents.items = document.contents.items.filter(({ key }) => sections.includes(String(key)));
    fillVariables(document, env, report);
  }
  if (faults.length > 0) throw failure();

  for (;;) {
    let given: unknown;
    try {
      given = document.toJS();
    } catch (error) {
      throw place.blame(error);
    }
    const result = check(configSettings, given);
    if ("value" in result)
      return { settings: result.value, file: resolve(file), folder: dirname(resolve(file)), place };
    if (result.problems.filter((problem) => retype(document, problem)).length > 0) continue;
    for (const { path, message } of result.problems) {
      faults.push({ offset: follow(document, path).offset, line: place.at(...path).describe(message) });
    }
    throw failure();
  }
}

export async function readConfig(file: string, env?: Environment, sections?: readonly string[]): Promise<Config> {
  let text: string;
  try {
    if ((await stat(file)).size > mostBytes) throw new Error(`It is larger than ${mostBytes} bytes.`);
    text = new TextDecoder("utf-8", { fatal: true }).decode(await readFile(file));
  } catch (cause) {
    const reasons: Record<string, string> = {
      ENOENT: "There is no such file. `countersign init` writes one.",
      EISDIR: "It is a folder. Name the config file in it.",
      ERR_ENCODING_INVALID_ENCODED_DATA: "It is not UTF-8 text. Save it as UTF-8.",
    };
    const { code = "", message } = cause as NodeJS.ErrnoException;
    throw new ConfigError(`${file}: ${reasons[code] ?? message}`, { cause });
  }
  return parseConfig(text, file, env, sections);
}
