import { existsSync, statSync } from "node:fs";
import { budgetsOf } from "../core/dry-run.ts";
import { isRecord } from "../core/model/json.ts";
import type { Tool } from "../core/model/tool.ts";
import { checkTool } from "../core/tools/define.ts";
import type { LintedTool } from "../quality/lint/index.ts";
import { describedTools, readJsonFile } from "../quality/lint/tool-file.ts";
import { actionOf } from "../quality/lint/verbs.ts";
import type { Rules } from "../quality/replay/index.ts";
import { terminalLog } from "./terminal-log.ts";

/** A config, a module or a JSON file of tools, as each command needs it. */
export interface ToolSource {
  linted(): LintedTool[];
  rules(): Rules;
}

const moduleRules = ["policy", "principal", "stage", "expose", "limits", "budgets", "known"];

/** Reads the tools. A config's servers are asked for their lists and closed again, so none of its tools can run. */
export async function readToolSource(file: string): Promise<ToolSource> {
  if (!existsSync(file)) throw new Error(`There is no file ${file}.`);
  if (statSync(file).isDirectory())
    throw new Error(`${file} is a folder. Name a config, a module or a JSON file of tools.`);
  if (/\.[cm]?[jt]sx?$/i.test(file)) return fromModule(file);
  if (/\.ya?ml$/i.test(file)) return fromConfig(file);
  const json = await readJsonFile(file);
  if (isRecord(json) && ("sources" in json || "mcpServers" in json)) return fromConfig(file);
  const tools = describedTools(json, file);
  return { linted: () => tools, rules: () => ({ tools: tools.map(standIn) }) };
}

function defined(rules: Rules): ToolSource {
  const linted = (tool: Tool): LintedTool => {
    const { input, output } = checkTool(tool);
    const isBudgeted = budgetsOf(rules, tool.name).length > 0;
    return { ...tool, inputSchema: input.json, outputSchema: output?.json, isBudgeted };
  };
  return { linted: () => rules.tools.map(linted), rules: () => rules };
}

async function fromModule(file: string): Promise<ToolSource> {
  const { exportedTools, loadModule } = await import("../sources/module/index.ts");
  const exports = await loadModule(file);
  const tools = exportedTools(exports);
  if (tools.length === 0)
    throw new Error(`${file} exports no tools. Export what defineTool() returns, or an array of them.`);
  const named = Object.entries({ ...(isRecord(exports.default) && exports.default), ...exports });
  return defined({ ...Object.fromEntries(named.filter(([name]) => moduleRules.includes(name))), tools });
}

async function fromConfig(file: string): Promise<ToolSource> {
  const { loadConfig } = await import("../server/config/index.ts");
  const { tools, options, principal, close } = await loadConfig(file, terminalLog);
  await close();
  return defined({ ...options, tools, principal });
}

/** Where the file does not say, the name's verb tells a read from a write, and a write waits for its requester. */
function standIn({ inputSchema, outputSchema: _output, describedOnly: _described, ...fields }: LintedTool): Tool {
  const effect = fields.effect ?? (actionOf(fields.name) === "read" ? "read" : "write");
  const execute = (): never => {
    throw new Error("A described tool cannot run.");
  };
  return {
    approval: effect === "write" ? "self" : "never",
    ...fields,
    effect,
    input: inputSchema,
    authorize: () => true,
    execute,
  };
}
