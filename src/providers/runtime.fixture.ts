import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gunzipSync } from "node:zlib";
import { createRuntime, defineTool } from "countersign";
import { sqlite } from "countersign/sqlite";
import { onTestFinished } from "vitest";

/** A started runtime that lasts as long as the test. Every principal exists. */
export async function startRuntime(tools, options = {}) {
  const runtime = createRuntime({ tools, store: sqlite(":memory:"), principal: (id) => ({ id }), ...options });
  await runtime.start();
  onTestFinished(() => runtime.close());
  return runtime;
}

/** A tool that notes each execution in `effects`. */
export function notingTool(effects, name, input, fields = {}) {
  return defineTool({
    name,
    description: `Does ${name}.`,
    effect: "write",
    input,
    authorize: () => true,
    approval: "never",
    execute: ({ input: given }) => ({ count: effects.push({ name, arguments: given }) }),
    ...fields,
  });
}

const dataFolder = process.env.COUNTERSIGN_DATA ?? fileURLToPath(new URL("../../../shared/data", import.meta.url));

export function readData(path) {
  const bytes = readFileSync(join(dataFolder, path));
  const text = (path.endsWith(".gz") ? gunzipSync(bytes) : bytes).toString();
  return JSON.parse(path.endsWith(".json") ? text : `[${text.trim().split("\n")}]`);
}
