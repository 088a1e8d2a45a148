import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import type { Prices } from "../../core/model/codec.ts";
import type { EvalOptions } from "../../quality/eval/evaluate.ts";
import type { Block } from "../../quality/eval/reports/text.ts";
import { baseUrlHelp, modelHelp, namedModel } from "../named-model.ts";
import { printable, printableJson, printJson, printTable } from "../terminal.ts";

interface Options extends Pick<EvalOptions, "trials" | "filter" | "concurrency"> {
  model?: string;
  baseUrl?: string;
  prices?: Prices;
  recorded?: string;
  threshold?: EvalOptions["thresholds"];
  baseline?: string;
  json?: string | true;
  junit?: string;
  html?: string;
}

export function register(program: Command): void {
  program
    .command("eval")
    .description("run a suite of cases, and score tool choice, arguments, policy, execution and the task apart")
    .argument("<suite>", "a YAML or TypeScript file")
    .option("--model <provider:name>", `${modelHelp}; by default each case's script answers`)
    .option("--base-url <url>", baseUrlHelp)
    .option("--prices <input,output[,cached[,cacheWrite]]>", "the model's prices for a million tokens", prices)
    .addOption(new Option("--recorded <result>", "play the responses in an earlier JSON result").conflicts("model"))
    .option("--trials <count>", "how often to run each case", wholeNumber)
    .option("--filter <text>", "only the cases whose name contains this")
    .option("--concurrency <count>", "trials at once (default 1)", wholeNumber)
    .option("--threshold <measure=limit>", "such as task=90% or duplicateExecutions=0; may be repeated", threshold)
    .option("--baseline <result>", "compare with an earlier JSON result, and fail on a regression")
    .option("--json [file]", "write the result as JSON; with no file, print it in place of the tables")
    .option("--junit <file>", "write JUnit XML")
    .option("--html <file>", "write one self-contained page, with charts and each failing trajectory")
    .showHelpAfterError("Name the files before the options, since --json takes a file that follows it. See --help.")
    .action(run)
    .command("compare")
    .description("compare two JSON results, and fail on a regression")
    .argument("<before>")
    .argument("<after>")
    .action((before: string, after: string, _, command: Command) => compare(before, after, command.optsWithGlobals()));
}

async function run(file: string, options: Options): Promise<void> {
  const { compareResults, evaluate, htmlReport, junitReport, loadResult, loadSuite, ...text } = await import(
    "../../quality/eval/index.ts"
  );
  if (!options.model && (options.baseUrl || options.prices)) throw new Error("--base-url and --prices need --model.");
  // All that can be wrong with the request shows before a model is paid for.
  const suite = await loadSuite(file);
  const baseline = options.baseline ? await loadResult(options.baseline) : undefined;
  for (const path of [options.json, options.junit, options.html]) {
    if (typeof path === "string") await mkdir(dirname(path), { recursive: true });
  }
  const result = await evaluate(suite, {
    model: options.model ? await namedModel(options.model, options) : undefined,
    recorded: options.recorded ? await loadResult(options.recorded) : undefined,
    trials: options.trials,
    filter: options.filter,
    concurrency: options.concurrency,
    thresholds: options.threshold,
    onTrial: showProgress,
  });

  if (options.json === true) printJson(result);
  else print(text.textReport(result));
  if (typeof options.json === "string") await writeFile(options.json, `${printableJson(result, 2)}\n`);
  if (options.junit) await writeFile(options.junit, junitReport(result));
  const comparison = baseline && compareResults(baseline, result);
  if (options.html) await writeFile(options.html, htmlReport(result, comparison));
  if (comparison && options.json !== true)
    print(["", `Against ${options.baseline}`, ...text.comparisonReport(comparison)]);
  if (!result.passed || comparison?.regressed) process.exitCode = 1;
}

async function compare(before: string, after: string, { json }: Options): Promise<void> {
  const { compareResults, comparisonReport, loadResult } = await import("../../quality/eval/index.ts");
  const comparison = compareResults(await loadResult(before), await loadResult(after));
  if (json === true) printJson(comparison);
  else print(comparisonReport(comparison));
  if (typeof json === "string") await writeFile(json, `${printableJson(comparison, 2)}\n`);
  if (comparison.regressed) process.exitCode = 1;
}

function print(blocks: readonly Block[]): void {
  for (const block of blocks) {
    if (typeof block === "string") console.log(printable(block));
    else printTable(block);
  }
}

/** On standard error: a bar that a terminal redraws, or one line for each trial in a log. */
const showProgress: EvalOptions["onTrial"] = ({ case: name, result, done, total }) => {
  if (!process.stderr.isTTY) return console.error(`[${done}/${total}] ${result.passed ? "✓" : "✗"} ${printable(name)}`);
  const bar = "█".repeat(Math.floor((30 * done) / total)).padEnd(30, "░");
  process.stderr.write(`\r\x1b[K${done < total ? `${bar} ${done}/${total} trials` : ""}`);
};

function wholeNumber(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("Give a whole number above 0.");
  return Number(text);
}

function prices(text: string): Prices {
  if (!/^\d*\.?\d+(,\d*\.?\d+){1,3}$/.test(text)) throw new InvalidArgumentError("Give numbers such as 2.5,10.");
  const [input = 0, output = 0, cachedInput, cacheWrite] = text.split(",").map(Number);
  return { input, output, cachedInput, cacheWrite };
}

function threshold(text: string, earlier: object = {}): object {
  const [, name, limit] = /^(\w+)=(.+)$/.exec(text) ?? [];
  if (!name) throw new InvalidArgumentError("Give a measure and its limit, such as task=90% or p95LatencyMs=8000.");
  return { ...earlier, [name]: limit };
}
