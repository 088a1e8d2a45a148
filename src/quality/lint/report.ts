import type { Finding, LintReport } from "./index.ts";

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** The report for a terminal, by rule, so that each reason and remedy is given once. */
export function lintLines({ tools, errors, warnings, findings, silenced, notJudged }: LintReport): string[] {
  const lines: string[] = [];
  for (const rule of new Set(findings.map((finding) => finding.rule))) {
    const group = findings.filter((finding) => finding.rule === rule);
    const { severity, why, fix } = group[0] as Finding;
    const listed = group.map(({ tool, message }) => `  ${tool ? `${tool}: ` : ""}${message}`);
    lines.push(`${severity} ${rule}`, ...listed, `  Why: ${why}`, `  Fix: ${fix}`, "");
  }
  if (notJudged.length > 0) {
    lines.push(
      `Not judged: ${notJudged.join(", ")}. This file does not say how changes are guarded; lint the module or config.`,
    );
  }
  const total = [counted(errors, "error"), counted(warnings, "warning")];
  if (silenced.length > 0) total.push(`${silenced.length} silenced`);
  return [...lines, `${counted(tools, "tool")}: ${total.join(", ")}.`];
}
