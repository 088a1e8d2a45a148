import { z } from "zod";
import { nearestName } from "../../core/tools/nearest.ts";
import { type Path, suggest } from "./place.ts";

export interface Problem {
  path: Path;
  message: string;
  /** The type that belongs there, when another was given. */
  expected?: string;
  /** For an unknown key, the known one that it resembles. */
  meant?: string;
  isMissing?: true;
}

type Issue = z.core.$ZodIssue;

const typeNames: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list, such as [a, b]",
  object: "keys and values, indented below it",
  record: "keys and values, indented below it",
};

const clientSettingsAdvice = `This key belongs in an MCP client's settings. Here, servers go under "sources".`;

/** A finished issue no longer knows its schema, so the known keys travel as its message. */
function knownKeys(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code !== "unrecognized_keys" || !(issue.inst instanceof z.ZodObject)) return undefined;
  return Object.keys(issue.inst.shape).join(" ");
}

function choice(given: unknown, values: readonly unknown[]): string {
  const advice = suggest(typeof given === "string" ? given : "", values.map(String));
  return `${given === undefined ? "It is required." : "That is not one of its values."} ${advice}`;
}

/** Of a union's branches, the one that the writer most likely meant. */
function likeliest(branches: Issue[][], path: Path): Problem[] {
  const isOtherKind = (issue: Issue): boolean =>
    issue.path.length === 0 &&
    (issue.code === "invalid_type" || (issue.code === "invalid_value" && typeof issue.input !== "string"));
  const fitting = branches.filter((issues) => !issues.some(isOtherKind));
  const cost = (problems: Problem[]): number => problems.reduce((sum, { meant }) => sum + (meant ? 0.5 : 1), 0);
  const readings = (fitting.length > 0 ? fitting : branches).map((issues) => problemsOf(issues, path));
  const best = readings.reduce((known, reading) => (cost(reading) < cost(known) ? reading : known));
  const kinds = readings.flatMap(
    (reading) => reading.find(({ isMissing }) => isMissing)?.path.slice(path.length) ?? [],
  );
  if (new Set(kinds).size < Math.max(2, readings.length) || best.some(({ meant }) => meant)) return best;
  const keys = kinds.map((key) => `"${key}"`);
  return [{ path, message: `It needs one of the keys ${keys.slice(0, -1).join(", ")} or ${keys.at(-1)}.` }];
}

// Values are never quoted back: one may be a secret from the environment.
function explain(issue: Issue, path: Path): Problem[] {
  if (issue.code === "unrecognized_keys") {
    const known = issue.message.split(" ");
    return issue.keys.map((key) => {
      if (key === "mcpServers") return { path: [...path, key], message: clientSettingsAdvice };
      const colon = /[:：]/.test(key) ? 'A key ends with ":" and a space. ' : "";
      const message = `This key is not known here. ${colon}${suggest(key, known)}`;
      return { path: [...path, key], message, meant: nearestName(key, known) };
    });
  }
  if (issue.code === "invalid_union" && issue.errors.length > 0) {
    // A union of formats, such as a date or a time, has a message of its own that shows them all.
    const isFormats = issue.errors.flat().every(({ code, path }) => code === "invalid_format" && path.length === 0);
    if (!isFormats) return likeliest(issue.errors, path);
  }
  if (issue.code === "invalid_value") return [{ path, message: choice(issue.input, issue.values) }];
  if (issue.code !== "invalid_type") return [{ path, message: issue.message }];
  const wanted = typeNames[issue.expected] ?? issue.expected;
  if (issue.input === undefined) return [{ path, message: `It is required. Give ${wanted}.`, isMissing: true }];
  const unit = String(path.at(-1)).endsWith("Ms") ? " of milliseconds, with no unit" : "";
  return [{ path, message: `Expected ${wanted}${unit}.`, expected: issue.expected }];
}

function problemsOf(issues: readonly Issue[], parent: Path): Problem[] {
  const problems = issues.flatMap((issue) => explain(issue, [...parent, ...(issue.path as Path)]));
  const misspelt = problems.flatMap(({ path, meant }) => (meant ? [[...path.slice(0, -1), meant].join("\n")] : []));
  return problems.filter(({ path }) => !misspelt.includes(path.join("\n")));
}

export function check<Schema extends z.ZodType>(
  schema: Schema,
  given: unknown,
): { value: z.output<Schema> } | { problems: Problem[] } {
  const parsed = schema.safeParse(given, { error: knownKeys, reportInput: true });
  return parsed.success ? { value: parsed.data } : { problems: problemsOf(parsed.error.issues, []) };
}
