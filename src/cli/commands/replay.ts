import { once } from "node:events";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import type { ReplayedCall, ReplayOptions, Rules } from "../../quality/replay/index.ts";
import { storeOption, withStore } from "../open-store.ts";
import { printable, printableJson, printJson, printTable } from "../terminal.ts";

interface Options {
  tools?: string;
  config?: string;
  baseline?: string;
  store?: string;
  since?: number;
  role?: string[];
  calls?: true;
  errorOnDifference?: true;
  json?: true;
}

function timeOf(text: string): number {
  const time = /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(text) : Number.NaN;
  if (Number.isNaN(time)) throw new InvalidArgumentError("Write it as 2026-03-01 or 2026-03-01T09:00Z.");
  return time;
}

async function printCall(call: ReplayedCall): Promise<void> {
  if (!process.stdout.write(`${printableJson(call)}\n`)) await once(process.stdout, "drain");
}

export function register(program: Command): void {
  program
    .command("replay")
    .description("show what tools and rules would have allowed, held or refused in past traffic; it executes nothing")
    .argument("[logs...]", "conversation logs in OpenAI or Anthropic format (.jsonl, .jsonl.gz, .json), or a folder")
    .option("--tools <file>", "a config, a module or a JSON file of tools (default: tools.json beside the logs)")
    .addOption(new Option("--config <file>", "the same as --tools").conflicts("tools"))
    .option("--baseline <file>", "compare with what these tools and rules decide, in place of the record")
    .addOption(storeOption().makeOptionMandatory(false))
    .option("--since <date>", "with --store: only conversations that have a call since then", timeOf)
    .option(
      "--role <role>",
      "a role of every principal whom the rules do not know; may be repeated",
      (role, roles: string[] = []) => [...roles, role],
    )
    .option("--calls", "print each call's verdict as a line of JSON, in place of the report")
    .option("--error-on-difference", "exit with 1 if a verdict differs from before, or a line is bad")
    .option("--json", "print JSON")
    .action(async (logs: string[], options: Options) => {
      const { logFiles, readLogs, readStored, replay } = await import("../../quality/replay/index.ts");
      const { replayLines, verdictTable } = await import("../../quality/replay/report.ts");
      const { readToolSource } = await import("../tool-source.ts");
      const { store, since, role: roles } = options;
      if (logs.length === 0 && !store) throw new Error("Name a log file, or a store with --store.");
      if (logs.length > 0 && since !== undefined) throw new Error("--since needs --store: a log has no times.");
      const missing = logs.find((path) => !existsSync(path));
      if (missing) throw new Error(`There is no file ${missing}.`);
      const files = await logFiles(logs);
      const beside = files.slice(0, 1).map((file) => join(dirname(file), "tools.json"));
      const toolFile = options.tools ?? options.config ?? beside.find(existsSync);
      if (!toolFile) throw new Error("Name the tools and rules to try with --tools.");

      const rulesIn = async (file: string): Promise<Rules> => ({ ...(await readToolSource(file)).rules(), roles });
      const rules = await rulesIn(toolFile);
      const settings: ReplayOptions = {
        baseline: options.baseline === undefined ? undefined : await rulesIn(options.baseline),
        onCall: options.calls && printCall,
        onProblem: ({ file, line, problem }) => console.error(printable(`${file}, line ${line}: ${problem}`)),
      };
      const report =
        files.length > 0
          ? await replay(readLogs(files), rules, settings)
          : await withStore(store as string, (opened) => replay(readStored(opened, since), rules, settings));
      if (report.conversations === 0) throw new Error("There is no conversation to replay.");
      if (options.errorOnDifference && report.changed + report.badLines > 0) process.exitCode = 1;
      if (options.calls) return;
      if (options.json) return printJson(report);
      printTable(verdictTable(report));
      console.log(replayLines(report).map(printable).join("\n"));
    });
}
