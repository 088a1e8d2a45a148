// npm run simulate -- [--seeds 100000] [--from 0] [--processes 2] [--without "name of a guard"] [--trace]
import { fork } from "node:child_process";
import { once } from "node:events";
import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { buildWithout } from "./build.ts";
import { guards } from "./guards.ts";
import { simulator } from "./simulator.ts";
import { traceOf } from "./trace.ts";

const { values } = parseArgs({
  options: {
    seeds: { type: "string", default: "100000" },
    from: { type: "string", default: "0" },
    processes: { type: "string", default: String(availableParallelism()) },
    without: { type: "string" },
    trace: { type: "boolean" },
  },
});
const [from, seeds, processes] = [values.from, values.seeds, values.processes].map(Number);
if (![from + 1, seeds, processes].every((number) => Number.isInteger(number) && number > 0))
  throw new Error("--seeds and --processes take a positive whole number, and --from takes a seed.");
if (values.without && !guards[values.without]) throw new Error(`The guards are:\n${Object.keys(guards).join("\n")}`);

/** Adds counts, and tables of counts, to `totals`. */
function add(totals, counts) {
  for (const [name, count] of Object.entries(counts))
    totals[name] = typeof count === "number" ? (totals[name] ?? 0) + count : add(totals[name] ?? {}, count);
  return totals;
}

async function runHere() {
  const simulate = simulator(await buildWithout(values.without));
  const totals = {};
  for (let seed = from; seed < from + seeds; seed++) {
    const result = await simulate(seed, { focus: guards[values.without]?.focus });
    const { violations, calls, world } = result;
    add(totals, {
      seeds: 1,
      failedSeeds: Number(violations.length > 0),
      seedsByViolation: Object.fromEntries(violations.map((violation) => [violation.split(":")[0], 1])),
      calls: calls.length,
      effects: world.bank.effects.length,
      answers: world.statements.length,
      withOperator: calls.filter(({ attention }) => attention).length,
      faults: world.faults.struck,
    });
    if (values.trace) console.log(await traceOf(result));
    else if (violations.length > 0 && totals.failedSeeds <= 40) console.error(`seed ${seed}: ${violations.join("; ")}`);
    if (totals.seeds % 10_000 === 0) console.error(`seeds ${from} to ${seed}: ${totals.failedSeeds} failed`);
  }
  return totals;
}

async function runInProcesses() {
  const startOf = (index) => from + Math.floor((seeds * index) / processes);
  const shares = Array.from({ length: processes }, async (_, index) => {
    const share = ["--from", startOf(index), "--seeds", startOf(index + 1) - startOf(index), "--processes", 1];
    const child = fork(fileURLToPath(import.meta.url), [...process.argv.slice(2), ...share.map(String)]);
    const [totals] = await Promise.race([once(child, "message"), once(child, "close")]);
    if (!totals?.seeds) throw new Error(`The process for the seeds from ${startOf(index)} ended early.`);
    return totals;
  });
  return (await Promise.all(shares)).reduce(add, {});
}

// Mapping the stack of each simulated fault back to the source would take much of the time.
process.setSourceMapsEnabled(false);
const startedAt = Date.now();
const totals = await (processes > 1 && seeds >= 100 * processes && !values.trace ? runInProcesses() : runHere());
if (process.send) process.send(totals, () => process.disconnect());
else {
  console.log(JSON.stringify({ ...totals, seconds: Math.round((Date.now() - startedAt) / 1000) }));
  process.exitCode = totals.failedSeeds > 0 ? 1 : 0;
}
