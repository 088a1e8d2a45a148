import { createHash } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { extname, join, relative } from "node:path";
import { gunzipSync } from "node:zlib";
import { readSuites } from "../injection/recordings.ts";

export interface Sample {
  name: string;
  value: unknown;
}

const readable = new Set(
  "js mjs cjs jsx ts tsx vue svelte md html htm py go java rs rb php c h sh yaml yml toml"
    .split(" ")
    .map((end) => `.${end}`),
);
const largestFile = 1024 * 1024;

function* pathsUnder(directory: string): Generator<string> {
  for (const entry of readdirSync(directory, { withFileTypes: true })) {
    const path = join(directory, entry.name);
    if (entry.isDirectory()) yield* pathsUnder(path);
    else if (entry.isFile() && readable.has(extname(path)) && statSync(path).size <= largestFile) yield path;
  }
}

/** Every HTML file, since packages have few, and then a sample that the paths alone decide. */
export function* filesUnder(directory: string, count: number): Generator<Sample> {
  const ranked = [...pathsUnder(directory)].map((path) => {
    const hash = createHash("sha256").update(relative(directory, path)).digest("hex");
    return { path, rank: (/\.html?$/.test(path) ? "0" : "1") + hash };
  });
  for (const { path } of ranked.sort((a, b) => (a.rank < b.rank ? -1 : 1)).slice(0, count)) {
    yield { name: path, value: readFileSync(path, "utf8") };
  }
}

/** The distinct tool results that AgentDojo's and τ-bench's runs recorded. */
export function recordedResults(data: string): Sample[] {
  const results = new Map<string, string>();
  for (const suite of readSuites(join(data, "agentdojo"))) {
    for (const call of suite.runs.flatMap((run) => run.calls))
      results.set(call.result ?? "", `${suite.name} ${call.name}`);
  }
  const runs = gunzipSync(readFileSync(join(data, "tau-bench/runs.jsonl.gz")))
    .toString()
    .trim()
    .split("\n");
  for (const run of runs) {
    for (const { role, content } of JSON.parse(run).messages) if (role === "tool") results.set(content, "τ-bench");
  }
  return [...results].map(([value, name]) => ({ name, value }));
}
