import type { Comparison } from "../compare.ts";
import type { CaseResult, EvalResult } from "../result.ts";
import { caseTable, differenceTable, heading, measureTable, notices, type Table, verdict } from "./tables.ts";

/** A line or a table. They hold users' and tools' text, which whoever prints them must escape. */
export type Block = string | Table;

/** Each finding once, with how many trials had it. */
export function findingsOf({ trials }: CaseResult): string[] {
  const seen = new Map<string, number>();
  for (const { findings } of trials) {
    for (const line of new Set(findings.map(({ kind, message }) => `${kind}: ${message}`))) {
      seen.set(line, (seen.get(line) ?? 0) + 1);
    }
  }
  return [...seen].map(([line, times]) => (trials.length > 1 ? `${line} (${times} of ${trials.length} trials)` : line));
}

export function textReport(result: EvalResult): Block[] {
  const failures = result.cases.filter(({ passed }) => !passed);
  return [
    heading(result),
    ...notices(result),
    "",
    caseTable(result),
    ...failures.flatMap((each) => ["", `✗ ${each.name}`, ...findingsOf(each).map((line) => `    ${line}`)]),
    "",
    measureTable(result),
    ...result.variants.flatMap(({ tool, baseline, variant, differences }) => [
      "",
      `Variants of ${tool}`,
      differenceTable(differences, baseline, variant),
    ]),
    "",
    verdict(result),
  ];
}

export function comparisonReport(comparison: Comparison): Block[] {
  const { differences, broken, mended, added, removed, regressed } = comparison;
  return [
    differenceTable(differences, "Before", "After"),
    "",
    ...broken.map((name) => `now fails: ${name}`),
    ...mended.map((name) => `now passes: ${name}`),
    ...added.map((name) => `only after, so not compared: ${name}`),
    ...removed.map((name) => `only before, so not compared: ${name}`),
    regressed ? "REGRESSED" : "No regression.",
  ];
}
