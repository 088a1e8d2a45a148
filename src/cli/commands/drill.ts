import type { Command } from "commander";
import type { DrillResult } from "../../quality/drills/run-drills.ts";
import { type DrillName, drillNames } from "../../quality/drills/sample.ts";
import { printable, printJson } from "../terminal.ts";

interface Options {
  runRealChanges?: true;
  drill?: DrillName[];
  tool?: string[];
  json?: true;
}

const marks: Record<DrillResult["status"], string> = { passed: "✓", failed: "✗", inconclusive: "?", skipped: "–" };
const nameWidth = Math.max(...drillNames.map(({ length }) => length));

export function register(program: Command): void {
  const collect = (name: string, earlier: string[] = []): string[] => [...earlier, name];
  program
    .command("drill")
    .description("stage eight faults on your own tools, against their test back end")
    .argument("<module>", "exports setup(), which returns { tools, principal, samples, state }")
    .option("--run-real-changes", "confirm that the tools may be called for real")
    .option("--tool <name>", "only this tool; may be repeated", collect)
    .option("--drill <name>", `only this drill; may be repeated: ${drillNames.join(", ")}`, collect)
    .option("--json", "print JSON")
    .action(run);
}

async function run(file: string, { runRealChanges, drill: drills, tool: tools, json }: Options): Promise<void> {
  if (!runRealChanges) {
    throw new Error(
      "Drills call your tools for real, and some make a change twice on purpose.\n" +
        "Check that setup() uses a test back end, then add --run-real-changes.",
    );
  }
  const { loadSetup } = await import("../../quality/testing/load-setup.ts");
  const { runDrills } = await import("../../quality/drills/run-drills.ts");
  const onResult = json ? undefined : resultPrinter();
  const report = await runDrills(await loadSetup(file), { runRealChanges, drills, tools, onResult });
  if (!report.passed) process.exitCode = 1;
  if (json) return printJson(report);

  const counts = Object.keys(marks).map(
    (name) => `${report.results.filter(({ status }) => status === name).length} ${name}`,
  );
  if (report.undrilled.length > 0)
    console.log(`\nNo sample, so not drilled: ${printable(report.undrilled.join(", "))}`);
  console.log(`\n${report.passed ? "PASSED" : "FAILED"}: ${counts.join(", ")}.`);
}

function resultPrinter(): (result: DrillResult) => void {
  let heading: string | undefined;
  return ({ tool, drill, status, observed, advice }) => {
    if (tool !== heading) console.log(`${heading === undefined ? "" : "\n"}${printable(tool)}`);
    heading = tool;
    console.log(`  ${marks[status]} ${drill.padEnd(nameWidth)}  ${printable(observed)}`);
    if (advice) console.log(`${" ".repeat(nameWidth + 6)}→ ${printable(advice)}`);
  };
}
