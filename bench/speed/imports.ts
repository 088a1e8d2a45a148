import { execFileSync } from "node:child_process";
import { median } from "./rounds.ts";

const checkout = new URL("../..", import.meta.url);

function timeMs(name: string, cwd: URL): number {
  const program = `const start = performance.now(); await import("${name}"); process.stdout.write(String(performance.now() - start));`;
  return Number(execFileSync(process.execPath, ["--input-type=module", "--eval", program], { cwd }));
}

/** Medians for the built package and for `ai`, in turn, each in a new process. */
export function importTimesMs(times: number): { ours: number; theirs: number } {
  execFileSync(process.execPath, ["scripts/build.mjs"], { cwd: checkout });
  const pairs = Array.from({ length: times }, () => ({
    ours: timeMs("countersign", checkout),
    theirs: timeMs("ai", new URL("partners/frameworks", checkout)),
  }));
  return { ours: median(pairs.map(({ ours }) => ours)), theirs: median(pairs.map(({ theirs }) => theirs)) };
}
