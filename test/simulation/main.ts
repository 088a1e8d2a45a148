// npm run simulate -- [--seeds 100000] [--from 0] [--without "name of a guard"] [--trace]
import { parseArgs } from "node:util";
import { buildWithout, guards } from "./guards.ts";
import { simulator } from "./world.ts";

const { values } = parseArgs({
  options: {
    seeds: { type: "string", default: "100000" },
    from: { type: "string", default: "0" },
    without: { type: "string" },
    trace: { type: "boolean" },
  },
});
if (values.without && !guards[values.without]) throw new Error(`The guards are:\n${Object.keys(guards).join("\n")}`);

const simulate = simulator(await buildWithout(values.without));
const totals = { seeds: 0, failedSeeds: 0, calls: 0, effects: 0, withOperator: 0, faults: {} };
const startedAt = Date.now();
for (let seed = Number(values.from); totals.seeds < Number(values.seeds); seed++) {
  const { violations, calls, effects, struck, world } = await simulate(seed);
  totals.seeds += 1;
  totals.calls += calls.length;
  totals.effects += effects.length;
  totals.withOperator += calls.filter(({ attention }) => attention).length;
  for (const [kind, count] of Object.entries(struck)) totals.faults[kind] = (totals.faults[kind] ?? 0) + count;
  if (violations.length > 0 && ++totals.failedSeeds <= 20)
    console.error(`seed ${seed}: ${[...new Set(violations)].join("; ")}`);
  if (totals.seeds % 10_000 === 0) console.error(`${totals.seeds} seeds, ${totals.failedSeeds} failed`);
  if (!values.trace) continue;
  for (const call of calls) {
    console.log(call.id, call.tool, JSON.stringify(call.arguments));
    for (const { at, type, payload } of await world.store.events(call.id)) {
      const { state, answer, error, callId } = JSON.parse(payload);
      console.log(" ", at, type, state, answer ?? "", error?.message ?? "", callId ?? "");
    }
  }
  for (const { at, key, attempt, target } of effects) console.log("effect", at, key, attempt, JSON.stringify(target));
}
console.log(JSON.stringify({ ...totals, seconds: Math.round((Date.now() - startedAt) / 1000) }));
process.exitCode = totals.failedSeeds > 0 ? 1 : 0;
