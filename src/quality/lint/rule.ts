import type { JsonSchema } from "../../core/model/json.ts";
import type { Effect, Tool } from "../../core/model/tool.ts";

/** A tool as the linter sees it, whether it was defined here or only described in a provider's format. */
export interface LintedTool extends Partial<Omit<Tool, "input" | "output">> {
  name: string;
  description: string;
  /** Absent where the source does not say. */
  effect?: Effect;
  inputSchema: JsonSchema;
  outputSchema?: JsonSchema | undefined;
  /** It comes from a JSON file, so what it leaves out may well be enforced elsewhere. */
  describedOnly?: true;
  /** Whether some budget counts its calls. */
  isBudgeted?: boolean;
}

export type Severity = "error" | "warning";

export interface Finding {
  /** Absent for a finding on the list as a whole. */
  tool?: string;
  rule: string;
  severity: Severity;
  message: string;
  why: string;
  fix: string;
}

export interface LintSettings {
  /** Past this many exposed tools, the model is offered only the pinned ones. Absent where all are always offered. */
  discoveryThreshold?: number;
}

export type Rule = { severity: Severity; why: string; fix: string } & (
  | { checkTool(tool: LintedTool): string | undefined }
  | { checkList(tools: readonly LintedTool[], settings: LintSettings): Pick<Finding, "tool" | "message">[] }
);

const mostQuoted = 8;

export function quoted(names: readonly string[]): string {
  const shown = names.slice(0, mostQuoted).map((name) => JSON.stringify(name));
  return shown.join(", ") + (names.length > mostQuoted ? ` and ${names.length - mostQuoted} more` : "");
}
