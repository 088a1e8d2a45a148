import { budgetsOf } from "../../core/dry-run.ts";
import type { ListedTool } from "../../core/kernel.ts";
import type { Host } from "../../core/model/host.ts";
import { nearestName } from "../../core/tools/nearest.ts";
import { changeRules } from "./change-rules.ts";
import { listRules } from "./list-rules.ts";
import { reachRules } from "./reach-rules.ts";
import type { Finding, LintedTool, LintSettings, Rule } from "./rule.ts";
import { listedSchema, schemaRules } from "./schema-rules.ts";
import { wordingRules } from "./wording-rules.ts";

export type { Finding, LintedTool } from "./rule.ts";

/** With no `tool`, it covers every tool and the list as a whole. */
export interface Silence {
  rule: string;
  tool?: string | undefined;
  reason: string;
}

export interface LintReport {
  tools: number;
  errors: number;
  warnings: number;
  /** Errors first. */
  findings: Finding[];
  silenced: (Finding & { reason: string })[];
  /** Rules that the source gave too little to judge. */
  notJudged: string[];
}

const rules: Record<string, Rule> = {
  ...reachRules,
  ...changeRules,
  ...schemaRules,
  ...wordingRules,
  ...listRules,
  "silence-invalid": {
    severity: "warning",
    why: "It silences nothing.",
    fix: 'Write `lint: { "rule-name": "the reason" }`.',
    checkTool: ({ lint = {} }) =>
      Object.entries(lint)
        .map(([rule, reason]) => faultInSilence({ rule, reason }))
        .find(Boolean),
  },
};

export const ruleNames = Object.keys(rules);

export function faultInSilence({ rule, reason }: Silence): string | undefined {
  if (!ruleNames.includes(rule)) {
    const nearest = nearestName(rule, ruleNames);
    return `There is no rule "${rule}".${nearest ? ` Did you mean "${nearest}"?` : ""}`;
  }
  return typeof reason === "string" && reason.trim() !== "" ? undefined : `Silencing "${rule}" needs a reason.`;
}

export function lint(
  tools: readonly LintedTool[],
  settings: LintSettings & { silences?: readonly Silence[] } = {},
): LintReport {
  const silences = [
    ...tools.flatMap(({ name, lint = {} }) =>
      Object.entries(lint).map(([rule, reason]) => ({ rule, tool: name, reason })),
    ),
    ...(settings.silences ?? []),
  ].filter((silence) => !faultInSilence(silence));
  const findings: Finding[] = [];
  const silenced: LintReport["silenced"] = [];
  for (const finding of findingsFor(tools, settings)) {
    const silence = silences.find(({ rule, tool = finding.tool }) => rule === finding.rule && tool === finding.tool);
    if (silence) silenced.push({ ...finding, reason: silence.reason });
    else findings.push(finding);
  }
  const errors = findings.filter((finding) => finding.severity === "error");
  const warnings = findings.filter((finding) => finding.severity === "warning");
  const isUnstated = tools.some((tool) => tool.describedOnly && tool.effect !== "read" && tool.approval === undefined);
  return {
    tools: tools.length,
    errors: errors.length,
    warnings: warnings.length,
    findings: [...errors, ...warnings],
    silenced,
    notJudged: isUnstated ? ["write-unconfirmed", "write-unrecoverable"] : [],
  };
}

function findingsFor(given: readonly LintedTool[], settings: LintSettings): Finding[] {
  const broken = new Set(given.filter((tool) => listedSchema(tool) instanceof Error));
  // A broken schema has one finding of its own, and no other rule can read it.
  const tools = given.map((tool) =>
    broken.has(tool) ? { ...tool, inputSchema: { additionalProperties: false } } : tool,
  );
  return Object.entries(rules).flatMap(([name, rule]) => {
    const found =
      "checkList" in rule
        ? rule.checkList(tools, settings)
        : (name === "schema-invalid" ? given : tools).map((tool) => ({
            tool: tool.name,
            message: rule.checkTool(tool),
          }));
    const { severity, why, fix } = rule;
    return found.flatMap(({ tool, message }) =>
      message ? { ...(tool && { tool }), rule: name, severity, message, why, fix } : [],
    );
  });
}

/** The findings on a runtime's tools that none of them silences. */
export function lintCatalogue(
  tools: readonly ListedTool[],
  settings: LintSettings & Pick<Host, "budgets"> = {},
): Finding[] {
  const linted = tools.map(({ definition, inputSchema, outputSchema }) => ({
    ...definition,
    isBudgeted: budgetsOf(settings, definition.name).length > 0,
    inputSchema,
    outputSchema,
  }));
  return lint(linted, settings).findings;
}
