import { duration, traceTree } from "../../trace/tree.ts";
import type { Comparison } from "../compare.ts";
import { measureKinds } from "../measures.ts";
import { type EvalResult, layers, type Measure, type MeasureName, type TrialResult } from "../result.ts";
import { styles } from "./html-styles.ts";
import { Markup, markup } from "./markup.ts";
import {
  caseTable,
  differenceTable,
  formatValue,
  heading,
  measureTable,
  notices,
  type Table,
  verdict,
} from "./tables.ts";
import { comparisonReport } from "./text.ts";

const latencyBins = 10;

/** One page with no script, which loads nothing. */
export function htmlReport(result: EvalResult, comparison?: Comparison): string {
  const { suite, passed, startedAt, measures, thresholds } = result;
  const barOf = (name: MeasureName): Markup =>
    bar(measureKinds[name].label, measures[name], thresholds.find(({ measure }) => measure === name)?.limit);
  return markup`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${suite}: evaluation</title>
<style>${new Markup(styles)}</style>
</head>
<body><main>
<h1>${suite}</h1>
<p class="faint">${heading(result)} · ${startedAt}</p>
<p class="verdict ${passed ? "good" : "bad"}">${verdict(result)}</p>
${notices(result).map((notice) => markup`<p class="notice">${notice}</p>`)}
<div class="charts">
<section class="wide"><h2>The five layers</h2>${layers.map(barOf)}
<p class="faint">The whisker is the 95% interval, and the dashed mark a threshold.</p></section>
<section><h2>The chance that k trials all pass</h2>${passKChart(result)}</section>
<section><h2>Trials by latency</h2>${latencyChart(result)}</section>
</div>
<section><h2>Measures</h2>${table(measureTable(result))}</section>
${comparison && markup`<section><h2>Against the baseline</h2>${comparisonReport(comparison).map(block)}</section>`}
${result.variants.map(({ tool, baseline, variant, differences }) => {
  const [{ before, after } = {}] = differences;
  return markup`<section><h2>Variants of ${tool}: trials passed</h2>
${before && bar(baseline, before)}${after && bar(variant, after)}
${table(differenceTable(differences, baseline, variant))}</section>`;
})}
<section><h2>Cases</h2>${table(caseTable(result).map((row) => [...row.slice(-1), ...row.slice(0, -1)]))}</section>
<section><h2>Failing trajectories</h2>${failures(result)}</section>
</main></body>
</html>
`.text;
}

function block(content: string | Table): Markup {
  return typeof content === "string" ? markup`<p>${content}</p>` : table(content);
}

function table([head = [], ...rows]: Table): Markup {
  const tone = (cell: string): string => (/^(✓|better$)/.test(cell) ? "good" : /^(✗|worse$)/.test(cell) ? "bad" : "");
  const row = ([first, ...cells]: string[]): Markup =>
    markup`<tr><th scope="row">${first}</th>${cells.map((cell) => markup`<td class="${tone(cell)}">${cell}</td>`)}</tr>\n`;
  return markup`<div class="scroll" tabindex="0"><table>
<thead><tr>${head.map((cell) => markup`<th scope="col">${cell}</th>`)}</tr></thead>
<tbody>${rows.map(row)}</tbody></table></div>`;
}

function percent(share: number): string {
  return `${(100 * share).toFixed(1)}%`;
}

function bar(label: string, { value, interval }: Measure, limit?: number): Markup {
  const fill = value !== null && markup`<rect class="fill" y="2" height="18" rx="3" width="${percent(value)}"/>`;
  const whisker =
    interval &&
    markup`<line class="whisker" y1="11" y2="11" x1="${percent(interval[0])}" x2="${percent(interval[1])}"/>`;
  const mark =
    limit !== undefined && markup`<line class="limit" y2="22" x1="${percent(limit)}" x2="${percent(limit)}"/>`;
  return markup`<div class="bar"><span>${label}</span>
<svg aria-hidden="true" width="100%" height="22"><rect class="track" y="2" height="18" rx="3" width="100%"/>${fill}${whisker}${mark}</svg>
<b>${formatValue("passRate", value)}</b></div>`;
}

/** Each column is its label, its value as text, and its height from 0 to 1. */
function columns(items: readonly [string, string, number][]): Markup {
  const column = ([label, value, height]: [string, string, number]): Markup =>
    markup`<li><b>${value}</b><i style="height:${Math.round(100 * height)}px"></i><span>${label}</span></li>`;
  return items.length === 0 ? markup`<p>no data</p>` : markup`<ol class="columns">${items.map(column)}</ol>`;
}

function passKChart({ passK }: EvalResult): Markup {
  const stride = Math.ceil(passK.length / 8);
  const all = passK.map((chance, index): [string, string, number] => [
    `k = ${index + 1}`,
    formatValue("passK", chance),
    chance,
  ]);
  return columns(all.filter((_, index) => index % stride === 0 || index === all.length - 1));
}

function latencyChart({ cases }: EvalResult): Markup {
  const latencies = cases.flatMap(({ trials }) => trials.map(({ latencyMs }) => latencyMs));
  const bins = Math.min(latencyBins, Math.ceil(Math.sqrt(latencies.length)));
  const widthMs = Math.ceil(latencies.reduce((most, each) => Math.max(most, each), 1) / bins);
  const counts = Array.from(
    { length: bins },
    (_, bin) => latencies.filter((each) => Math.ceil(Math.max(each, 1) / widthMs) === bin + 1).length,
  );
  const tallest = Math.max(...counts);
  return columns(counts.map((each, bin) => [`≤ ${duration((bin + 1) * widthMs)}`, String(each), each / tallest]));
}

function failures({ cases }: EvalResult): Markup | Markup[] {
  const failing = cases.filter(({ passed }) => !passed);
  if (failing.length === 0) return markup`<p>Every trial passed.</p>`;
  return failing.map(({ name, trials }) => {
    const first = trials.findIndex(({ passed }) => !passed);
    return markup`<h3>${name}</h3>${trials.map((trial, index) => !trial.passed && trajectory(trial, index, index === first))}`;
  });
}

function trajectory({ findings, trace }: TrialResult, index: number, open: boolean): Markup {
  return markup`<details${open && " open"}><summary>Trial ${index + 1}: ${[...new Set(findings.map(({ kind }) => kind))].join(", ")}</summary>
<ul>${findings.map(({ kind, message }) => markup`<li><b class="bad">${kind}</b> ${message}</li>`)}</ul>
${trace && markup`<pre class="scroll" tabindex="0">${traceTree(trace).join("\n")}</pre>`}</details>\n`;
}
