import { clip } from "../../core/results/text.ts";
import type { ReplayReport } from "./index.ts";
import { verdicts } from "./recording.ts";

/** Verdicts by tool, as rows of cells. The rarer verdicts get a column only if they occur. */
export function verdictTable(report: ReplayReport): string[][] {
  const columns = verdicts.filter((each) => ["allowed", "held", "refused"].includes(each) || report.verdicts[each] > 0);
  const rows = [...report.tools, { tool: "all", ...report.verdicts }];
  return [["tool", ...columns], ...rows.map((row) => [row.tool, ...columns.map((column) => String(row[column]))])];
}

export function replayLines({
  conversations,
  calls,
  changed,
  differences,
  notJudged,
  badLines,
}: ReplayReport): string[] {
  const lines = differences.length > 0 ? ["", "Different from before"] : [];
  for (const { tool, before, now, code, calls: count, examples } of differences) {
    lines.push(`  ${tool}: ${count} ${before} → ${now}${code ? ` (${code})` : ""}`);
    const distinct = examples.filter(
      ({ reason }, index) => examples.findIndex((each) => each.reason === reason) === index,
    );
    lines.push(...distinct.map(({ at, reason = "" }) => `    ${at}  ${clip(reason, 240)}`.trimEnd()));
  }
  if (notJudged.length > 0) lines.push("", "Not judged, so these may yet refuse or hold a call");
  for (const { check, why, calls: count, tools } of notJudged)
    lines.push(`  ${check}: ${count} of ${tools.join(", ")}`, `    ${why}`);
  const skipped = badLines > 0 ? ` Bad lines skipped: ${badLines}.` : "";
  return [
    ...lines,
    "",
    `Conversations: ${conversations}. Calls: ${calls}. Different: ${changed}.${skipped} Nothing was executed.`,
  ];
}
