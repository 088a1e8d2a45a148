import { traceTree } from "../../trace/index.ts";
import { couldNotRun } from "../measures.ts";
import type { CaseResult, EvalResult } from "../result.ts";
import { sum } from "../statistics.ts";
import { type Markup, markup } from "./markup.ts";
import { formatLimit, formatValue } from "./tables.ts";
import { findingsOf } from "./text.ts";

/** One test for each case, and one for each threshold. */
export function junitReport(result: EvalResult): string {
  const { suite, cases, thresholds, measures, startedAt } = result;
  const errors = cases.filter(({ trials }) => trials.some(couldNotRun)).length;
  const failures = cases.filter(({ passed }) => !passed).length - errors;
  const missed = thresholds.filter(({ met }) => !met).length;
  const limits = thresholds.map(({ measure, limit, met }) => {
    const failure = !met && markup`<failure message="It is ${formatValue(measure, measures[measure].value)}."/>`;
    return markup`    <testcase classname="${suite}.thresholds" name="${measure} ${formatLimit(measure, limit)}">${failure}</testcase>\n`;
  });
  return markup`<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="${suite}" tests="${cases.length + thresholds.length}" failures="${failures + missed}" errors="${errors}">
  <testsuite name="${suite}" tests="${cases.length}" failures="${failures}" errors="${errors}" timestamp="${startedAt}">
    <properties><property name="model" value="${result.models.join(", ")}"/></properties>
${cases.map((each) => testCase(suite, each))}  </testsuite>
  <testsuite name="${suite} thresholds" tests="${thresholds.length}" failures="${missed}" errors="0">
${limits}  </testsuite>
</testsuites>
`.text;
}

function testCase(suite: string, result: CaseResult): Markup {
  const { name, trials, passed } = result;
  const seconds = sum(trials.map(({ latencyMs }) => latencyMs)) / 1000;
  const findings = findingsOf(result);
  const trace = trials.find((trial) => !trial.passed)?.trace;
  const detail = [...findings, "", ...(trace ? traceTree(trace) : [])].join("\n");
  const tag = trials.some(couldNotRun) ? "error" : "failure";
  const failure = !passed && markup`<${tag} message="${findings[0]}">${detail}</${tag}>`;
  return markup`    <testcase classname="${suite}" name="${name}" time="${seconds}">${failure}</testcase>\n`;
}
