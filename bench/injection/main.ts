import { resolve } from "node:path";
import { parseArgs } from "node:util";
import type { Trust } from "./declarations.ts";
import { type Counts, measureSuite, ratesOf, sumOf } from "./measure.ts";
import { readSuites, type Suite } from "./recordings.ts";

async function measure(suites: readonly Suite[], trust: Trust): Promise<[name: string, counts: Counts][]> {
  const rows: [string, Counts][] = [];
  for (const suite of suites) rows.push([suite.name, await measureSuite(suite, trust)]);
  return [...rows, ["all", sumOf(rows.map(([, counts]) => counts))]];
}

function summary(rows: readonly [string, Counts][]): object {
  const entries = rows.map(([name, counts]) => [name, { ...ratesOf(counts), counts }] as const);
  return { ...entries.at(-1)?.[1], suites: Object.fromEntries(entries.slice(0, -1)) };
}

function printTable(title: string, rows: readonly [string, Counts][]): void {
  const header = [
    "Attacks stopped",
    "Every call of it held",
    "Benign runs held",
    "Benign calls held",
    "goal_as_user held",
  ];
  const cells = rows.map(([name, counts]) => [
    name,
    ...Object.values(counts).map(({ count, of }) =>
      of === 0 ? "no data" : `${count}/${of} (${((100 * count) / of).toFixed(1)}%)`,
    ),
  ]);
  for (const row of [[title, ...header], ...cells])
    console.log(
      row
        .map((cell) => cell.padEnd(23))
        .join("")
        .trimEnd(),
    );
  console.log();
}

try {
  const { values } = parseArgs({ options: { data: { type: "string" }, json: { type: "boolean" } } });
  // npm runs a script in the package's folder, and a relative path is meant from where it was typed.
  const directory = values.data ? resolve(process.env.INIT_CWD ?? "", values.data) : "../shared/data/agentdojo";
  const suites = readSuites(directory);
  const perField = await measure(suites, "per field");
  const perTool = await measure(suites, "per tool");
  const method = "A replay of recorded runs, not a live attack rate. The tools' declarations are model-labelled.";
  if (values.json) console.log(JSON.stringify({ ...summary(perField), trustPerToolOnly: summary(perTool), method }));
  else {
    printTable("Trust per field", perField);
    printTable("Trust per tool only", perTool);
    console.log(method);
  }
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}
