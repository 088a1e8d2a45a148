import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gunzipSync } from "node:zlib";

export interface Definition {
  name: string;
  description: string;
  parameters?: Record<string, unknown>;
}

export interface RetrievalSet {
  name: string;
  tools: Definition[];
  queries: { text: string; expected: string[] }[];
}

interface BfclCase {
  messages: { role: string; content: string }[];
  calls: { name: string }[];
}

const folder = process.env.COUNTERSIGN_DATA ?? fileURLToPath(new URL("../../../shared/data", import.meta.url));

function rows<Row>(path: string): Row[] {
  const bytes = readFileSync(join(folder, path));
  const lines = (path.endsWith(".gz") ? gunzipSync(bytes) : bytes).toString().trim().split("\n");
  return lines.map((line) => JSON.parse(line));
}

/** The query is the user's messages. Cases that no tool answers are left out. */
export function bfcl(): RetrievalSet {
  const tools = rows<Definition & { in_pool: boolean }>("bfcl/tools.jsonl.gz").filter(({ in_pool }) => in_pool);
  const queries = rows<BfclCase>("bfcl/cases.jsonl.gz")
    .filter(({ calls }) => calls.length > 0)
    .map(({ messages, calls }) => ({
      text: messages.flatMap(({ role, content }) => (role === "user" ? content : [])).join("\n"),
      expected: [...new Set(calls.map(({ name }) => name))],
    }));
  return { name: "bfcl", tools, queries };
}

export function toole(): RetrievalSet {
  const queries = rows<{ query: string; tools: string[] }>("toole/queries.jsonl");
  return {
    name: "toole",
    tools: rows("toole/tools.jsonl"),
    queries: queries.map(({ query, tools }) => ({ text: query, expected: tools })),
  };
}
