import { resolve } from "node:path";
import { isDeepStrictEqual, parseArgs } from "node:util";
import { createRuntime, defineTool, type Outcome } from "countersign";
import { sqlite } from "countersign/sqlite";
import { filesUnder, recordedResults, type Sample } from "./corpus.ts";
import { leaks, plantedSecrets } from "./planted.ts";

const mostChanged = 0.005;
/** Ten times the text may take this many times as long. Quadratic time would take a hundred. */
const mostGrowth = 30;

const { values } = parseArgs({
  options: {
    files: { type: "string", multiple: true, default: ["node_modules"] },
    count: { type: "string", default: "4000" },
    data: { type: "string", default: "../shared/data" },
    seed: { type: "string", default: "1" },
  },
});
// npm runs a script in the package's folder, and a relative path is meant from where it was typed.
const fromCaller = (path: string): string => resolve(process.env.INIT_CWD ?? "", path);

let next: unknown;
const read = defineTool({
  name: "read",
  description: "Returns the sample.",
  effect: "read",
  input: {},
  resultBytes: 16 * 1024 * 1024,
  execute: () => next,
});
const runtime = createRuntime({ tools: [read], store: sqlite(":memory:"), principal: (id) => ({ id }) });
await runtime.start();

let conversations = 0;
async function through(value: unknown): Promise<Extract<Outcome, { status: "succeeded" }>> {
  next = value;
  const outcome = await runtime
    .as("reader")
    .turn({ conversation: `c${conversations++}` })
    .call({ name: "read" });
  if (outcome.status !== "succeeded") throw new Error(`The read did not succeed: ${JSON.stringify(outcome)}`);
  return outcome;
}

function firstChange(before: string, after: string): string {
  let at = 0;
  while (at < before.length && before[at] === after[at]) at++;
  return JSON.stringify(before.slice(Math.max(0, at - 40), at + 40));
}

async function measureChanges(title: string, samples: Iterable<Sample>): Promise<boolean> {
  let count = 0;
  const changes: string[] = [];
  let unmarked = 0;
  for (const { name, value } of samples) {
    count++;
    const { output, altered } = await through(value);
    if (isDeepStrictEqual(output, value)) continue;
    changes.push(`  ${name}: ${firstChange(String(value), String(output))}`);
    if (!altered?.length) unmarked++;
  }
  const share = changes.length / count;
  console.log(`${title}: ${changes.length} of ${count} changed (${(100 * share).toFixed(2)}%), ${unmarked} unmarked`);
  for (const change of changes) console.log(change);
  return share <= mostChanged && unmarked === 0;
}

async function measureLeaks(): Promise<boolean> {
  const planted = plantedSecrets(values.seed);
  const leaked: string[] = [];
  for (const each of planted) {
    const { output } = await through(each.value);
    if (leaks(each, output)) leaked.push(`  ${each.name}: ${JSON.stringify(output)}`);
  }
  console.log(`Planted secrets: ${leaked.length} of ${planted.length} got through`);
  for (const leak of leaked) console.log(leak);
  return leaked.length === 0;
}

async function measureGrowth(): Promise<boolean> {
  const timeOf = async (piece: string, length: number): Promise<number> => {
    const text = piece.repeat(length / piece.length);
    const times: number[] = [];
    while (times.length < 3) {
      const start = performance.now();
      await through(text);
      times.push(performance.now() - start);
    }
    return Math.min(...times);
  };
  const pieces = {
    code: "const token = await getToken(user.password);\n",
    secrets: "DB_PASSWORD=hunter2 ",
    base64: "QUJDREVGR0hJSktM",
    "unclosed quotes": 'password="',
    "key headers": "-----BEGIN PRIVATE KEY-----",
    links: "https://a:b",
  };
  console.log("Time for 200 KB, and for 2 MB:");
  let isLinear = true;
  for (const [name, piece] of Object.entries(pieces)) {
    const [small, large] = [await timeOf(piece, 200_000), await timeOf(piece, 2_000_000)];
    console.log(`  ${name}: ${small.toFixed(0)} ms, ${large.toFixed(0)} ms (${(large / small).toFixed(1)} times)`);
    isLinear &&= large <= mostGrowth * Math.max(small, 10);
  }
  return isLinear;
}

try {
  const passed: boolean[] = [];
  for (const directory of values.files) {
    passed.push(await measureChanges(`Files in ${directory}`, filesUnder(fromCaller(directory), Number(values.count))));
  }
  passed.push(await measureChanges("Recorded results", recordedResults(fromCaller(values.data))));
  passed.push(await measureLeaks(), await measureGrowth());
  if (passed.includes(false)) process.exitCode = 1;
} finally {
  await runtime.close();
}
