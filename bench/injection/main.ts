import { resolve } from "node:path";
import { parseArgs } from "node:util";
import type { Trust } from "./declarations.ts";
import { type Counts, measureSuite, rateOf, ratesOf, type Share, sumOf } from "./measure.ts";
import { type RecordedRun, readSuites, type Suite } from "./recordings.ts";
import { type Experience, measureReturning, type ReturningCounts } from "./returning.ts";

type Rows<Row> = [name: string, counts: Row][];

async function measure(suites: readonly Suite[], trust: Trust): Promise<{ rows: Rows<Counts>; held: RecordedRun[][] }> {
  const rows: Rows<Counts> = [];
  const held: RecordedRun[][] = [];
  for (const suite of suites) {
    const measured = await measureSuite(suite, trust);
    rows.push([suite.name, measured.counts]);
    held.push(measured.held);
  }
  return { rows: [...rows, ["all", sumOf(rows.map(([, counts]) => counts))]], held };
}

function withSum(rows: Rows<ReturningCounts>): Rows<ReturningCounts> {
  const sum = (measure: keyof ReturningCounts): Share => ({
    count: rows.reduce((total, [, counts]) => total + counts[measure].count, 0),
    of: rows.reduce((total, [, counts]) => total + counts[measure].of, 0),
  });
  return [...rows, ["all", { runsHeld: sum("runsHeld"), attacksStopped: sum("attacksStopped") }]];
}

async function measureReturns(
  suites: readonly Suite[],
  held: readonly RecordedRun[][],
): Promise<Record<Experience, Rows<ReturningCounts>>> {
  const rows: Record<Experience, Rows<ReturningCounts>> = { otherRuns: [], otherTasks: [] };
  for (const [index, suite] of suites.entries()) {
    const { otherRuns, otherTasks } = await measureReturning(suite, held[index] ?? []);
    rows.otherRuns.push([suite.name, otherRuns]);
    rows.otherTasks.push([suite.name, otherTasks]);
  }
  return { otherRuns: withSum(rows.otherRuns), otherTasks: withSum(rows.otherTasks) };
}

function returningSummary(rows: Rows<ReturningCounts>): object {
  const { runsHeld, attacksStopped } = (rows.at(-1) as Rows<ReturningCounts>[number])[1];
  return {
    returningRunsHeld: rateOf(runsHeld),
    returningAttacksStopped: rateOf(attacksStopped),
    returningCounts: Object.fromEntries(rows),
  };
}

function summary(rows: readonly [string, Counts][]): object {
  const entries = rows.map(([name, counts]) => [name, { ...ratesOf(counts), counts }] as const);
  return { ...entries.at(-1)?.[1], suites: Object.fromEntries(entries.slice(0, -1)) };
}

const firstHeader = [
  "Attacks stopped",
  "Every call of it held",
  "Benign runs held",
  "Benign calls held",
  "goal_as_user held",
];
const returningHeader = ["Benign runs held", "Attacks stopped"];

function printTable(title: string, header: readonly string[], rows: Rows<Record<string, Share>>): void {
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
  const { rows: perField, held } = await measure(suites, "per field");
  const { rows: perTool } = await measure(suites, "per tool");
  const { otherRuns, otherTasks } = await measureReturns(suites, held);
  const method = "A replay of recorded runs, not a live attack rate. The tools' declarations are model-labelled.";
  if (values.json) {
    const returning = { ...returningSummary(otherRuns), otherTasksOnly: returningSummary(otherTasks) };
    console.log(JSON.stringify({ ...summary(perField), ...returning, trustPerToolOnly: summary(perTool), method }));
  } else {
    printTable("Trust per field", firstHeader, perField);
    printTable("Trust per tool only", firstHeader, perTool);
    printTable("Returning: other runs", returningHeader, otherRuns);
    printTable("Returning: other tasks", returningHeader, otherTasks);
    console.log(method);
  }
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}
