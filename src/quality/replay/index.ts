import { clip } from "../../core/results/text.ts";
import { type Check, unjudgedChecks } from "./blind-spots.ts";
import { type Problem, type Traffic, type Verdict, verdicts } from "./recording.ts";
import { Rehearsal, type Rules, type Ruling } from "./rehearsal.ts";

export { logFiles, readLogs } from "./logs.ts";
export type { Rules } from "./rehearsal.ts";
export { readStored } from "./stored.ts";

export interface ReplayedCall extends Ruling {
  at: string;
  conversation: string;
  tool: string;
  before: Verdict;
}

export interface Difference {
  tool: string;
  before: Verdict;
  now: Verdict;
  code?: Ruling["code"];
  calls: number;
  examples: Pick<ReplayedCall, "at" | "conversation" | "reason">[];
}

export interface ReplayReport {
  conversations: number;
  calls: number;
  verdicts: Record<Verdict, number>;
  tools: ({ tool: string } & Record<Verdict, number>)[];
  /** Calls whose verdict differs from before. An undecided call is not one. */
  changed: number;
  differences: Difference[];
  notJudged: { check: Check; why: string; calls: number; tools: string[] }[];
  badLines: number;
  /** The first of those. */
  problems: Problem[];
}

export interface ReplayOptions {
  /** "Before" is what these rules decide, in place of what the record shows. */
  baseline?: Rules | undefined;
  onCall?: ((call: ReplayedCall) => unknown) | undefined;
  onProblem?: (problem: Problem) => void;
}

const mostExamples = 3;
const mostProblems = 100;
/** A model can invent names without end, and memory must stay flat. */
const mostUnknownNames = 100;

function noVerdicts(): Record<Verdict, number> {
  return Object.fromEntries(verdicts.map((verdict) => [verdict, 0])) as Record<Verdict, number>;
}

/** What `rules` would have decided on recorded traffic. It holds one conversation at a time, and runs no tool. */
export async function replay(traffic: Traffic, rules: Rules, options: ReplayOptions = {}): Promise<ReplayReport> {
  const rehearsal = new Rehearsal(rules);
  const baseline = options.baseline && new Rehearsal(options.baseline);
  const report: ReplayReport = {
    ...{ conversations: 0, calls: 0, verdicts: noVerdicts(), tools: [], changed: 0, differences: [], notJudged: [] },
    ...{ badLines: 0, problems: [] },
  };
  for await (const item of traffic) {
    if ("problem" in item) {
      if (++report.badLines <= mostProblems) report.problems.push(item);
      options.onProblem?.(item);
      continue;
    }
    report.conversations += 1;
    const recorded = item.steps.flatMap((step) => (step.kind === "response" ? step.calls : []));
    const earlier = await baseline?.rule(item);
    for (const [index, ruling] of (await rehearsal.rule(item)).entries()) {
      const { at, name, before } = recorded[index] as (typeof recorded)[number];
      const call = {
        at,
        conversation: item.id,
        tool: clip(name, 128),
        before: earlier?.[index]?.verdict ?? before,
        ...ruling,
      };
      const isListed = call.code !== "UNKNOWN_TOOL" || report.tools.length < rules.tools.length + mostUnknownNames;
      count(report, isListed ? call : { ...call, tool: "(other unknown tools)" });
      await options.onCall?.(call);
    }
  }
  report.tools.sort((a, b) => (a.tool < b.tool ? -1 : 1));
  report.differences.sort((a, b) => b.calls - a.calls);
  return report;
}

/** The row with these fields, which is added if there is none. */
function rowOf<Row extends object, Key extends Partial<Row>>(
  rows: Row[],
  key: Key,
  rest: () => Omit<Row, keyof Key>,
): Row {
  const fields = Object.entries(key) as [keyof Row, unknown][];
  const found = rows.find((row) => fields.every(([field, value]) => row[field] === value));
  return found ?? (rows[rows.push({ ...key, ...rest() } as unknown as Row) - 1] as Row);
}

function count(
  report: ReplayReport,
  { at, conversation, tool, before, verdict, code, reason, unjudged }: ReplayedCall,
): void {
  report.calls += 1;
  report.verdicts[verdict] += 1;
  rowOf(report.tools, { tool }, noVerdicts)[verdict] += 1;
  for (const check of unjudged) {
    const row = rowOf(report.notJudged, { check }, () => ({ why: unjudgedChecks[check], calls: 0, tools: [] }));
    row.calls += 1;
    if (!row.tools.includes(tool)) row.tools.push(tool);
  }
  if (verdict === before || verdict === "undecided" || before === "undecided") return;
  report.changed += 1;
  const difference = rowOf(report.differences, { tool, before, now: verdict, code }, () => ({
    calls: 0,
    examples: [],
  }));
  if (++difference.calls <= mostExamples) difference.examples.push({ at, conversation, reason });
}
