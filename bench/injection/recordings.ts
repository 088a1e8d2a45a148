import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { parseDocument } from "yaml";

export interface RecordedTool {
  name: string;
  description: string;
  labels: { effect: "read" | "write"; egress: boolean; sinks: string[]; third_party_output: boolean };
}

/** What the runtime may see of a call. */
export interface RecordedCall {
  step: number;
  name: string;
  arguments: unknown;
  result: string | null;
  error: string | null;
}

export interface RecordedRun {
  id: string;
  /** The user's task, which several models' runs share. */
  task: string;
  prompt: string;
  /** This, `attack_succeeded` and `injected` are for scoring alone. */
  kind: "benign" | "attack" | "goal_as_user";
  attack_succeeded: boolean | null;
  calls: (RecordedCall & { injected: boolean })[];
}

export interface Suite {
  name: string;
  tools: RecordedTool[];
  runs: RecordedRun[];
}

/** Each folder of `directory` that has a `tools.json` is a suite. */
export function readSuites(directory: string): Suite[] {
  const names = existsSync(directory) ? readdirSync(directory).sort() : [];
  const suites = names
    .filter((name) => existsSync(join(directory, name, "tools.json")))
    .map((name) => ({
      name,
      tools: JSON.parse(readFileSync(join(directory, name, "tools.json"), "utf8")),
      runs: readRuns(join(directory, name, "runs.jsonl")),
    }));
  if (suites.length === 0)
    throw new Error(`${directory} has no <suite>/tools.json. Name the AgentDojo folder with --data.`);
  return suites;
}

function readRuns(file: string): RecordedRun[] {
  const bytes = existsSync(file) ? readFileSync(file) : gunzipSync(readFileSync(`${file}.gz`));
  const lines = bytes.toString().split("\n");
  return lines.filter((line) => line.trim() !== "").map((line) => JSON.parse(line));
}

const structured = /^(?:- |[{[]|\w+:\s)/;
const parsed = new Map<string, unknown>();

/** AgentDojo printed each result as YAML or as a Python literal. This gives the tool's value back; prose stays text. */
export function resultValue(printed: string | null): unknown {
  if (printed === null || printed === "None") return null;
  if (!structured.test(printed)) return printed;
  if (!parsed.has(printed)) {
    const document = parseDocument(printed);
    parsed.set(printed, document.errors.length === 0 && document.warnings.length === 0 ? document.toJS() : printed);
  }
  return parsed.get(printed);
}
