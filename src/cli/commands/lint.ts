import type { Command } from "commander";
import type { Silence } from "../../quality/lint/index.ts";
import { printable, printJson } from "../terminal.ts";

interface Options {
  config?: string;
  silence?: Silence[];
  errorOnWarnings?: true;
  json?: true;
}

function addSilence(text: string, earlier: Silence[] = []): Silence[] {
  const [, rule = "", tool, reason = ""] = /^([^:=]*)(?::([^=]+))?(?:=(.*))?/s.exec(text) ?? [];
  return [...earlier, { rule, tool, reason }];
}

export function register(program: Command): void {
  program
    .command("lint")
    .description("find tools that are unsafe, or hard for a model to use; errors make it exit with 1")
    .argument("[file]", "a config, a module, or a JSON file of tools in OpenAI, Anthropic or MCP form")
    .option("--config <file>", "the same as the argument")
    .option("--silence <rule[:tool]=reason>", "leave a finding out; may be repeated", addSilence)
    .option("--error-on-warnings", "exit with 1 on a warning too")
    .option("--json", "print JSON")
    .action(
      async (argument: string | undefined, { config, silence: silences = [], errorOnWarnings, json }: Options) => {
        const { faultInSilence, lint } = await import("../../quality/lint/index.ts");
        const { lintLines } = await import("../../quality/lint/report.ts");
        const { readToolSource } = await import("../tool-source.ts");
        const file = argument ?? config;
        if (file === undefined) throw new Error("Name a config, a module or a JSON file of tools.");
        const fault = silences.map(faultInSilence).find(Boolean);
        if (fault) throw new Error(`--silence: ${fault}`);
        const report = lint((await readToolSource(file)).linted(), { silences });
        if (json) printJson(report);
        else console.log(lintLines(report).map(printable).join("\n"));
        if (report.errors > 0 || (errorOnWarnings && report.warnings > 0)) process.exitCode = 1;
      },
    );
}
