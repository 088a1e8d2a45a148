// npm run chaos -- [--kills 500] [--rounds 20] [--store sqlite|postgres]
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { startPostgres } from "../support/postgres.ts";
import { fitting, runBudgetRaces } from "./budget.ts";
import { type KillOptions, runKills } from "./kills.ts";
import { runRaces } from "./races.ts";

const { values } = parseArgs({
  options: {
    kills: { type: "string", default: "500" },
    rounds: { type: "string", default: "20" },
    store: { type: "string" },
  },
});
const [kills, rounds] = [Number(values.kills), Number(values.rounds)];
if (!(kills >= 1 && rounds >= 1) || ![undefined, "sqlite", "postgres"].includes(values.store)) {
  throw new Error("--kills and --rounds take a positive number, and --store takes sqlite or postgres.");
}

async function run(
  name: string,
  options: Pick<KillOptions, "store" | "outages">,
  storeForRaces: string,
): Promise<void> {
  const onKill = (done: number): unknown => done % 50 === 0 && console.error(`${name}: ${done} of ${kills} kills`);
  const report = await runKills({ ...options, kills, onKill });
  const faults = Object.entries(report.faults);
  console.log(`${name}, three nodes
  ${report.kills} SIGKILLs (${report.killsUnderLoad} with requests in hand), ${report.outages} crashes of the server
  ${report.payments} payments proposed, ${report.effects} made, ${report.recovered} recovered after a lost attempt
  unknown and with an operator, by target: ${JSON.stringify(report.forOperator)}, of which ${report.answeredButUnknown} were answered during an outage
  ${faults.map(([kind, found]) => `${kind}: ${found.length}`).join(", ")}`);
  for (const [kind, found] of faults) for (const fault of found.slice(0, 10)) console.log(`    ${kind}: ${fault}`);

  const races = Object.values(await runRaces(storeForRaces, rounds)).flat();
  const single = races.filter((effects) => effects === 1).length;
  console.log(`  ${single} of ${races.length} races of 50 identical proposals or approvals gave one effect`);
  const exact = (await runBudgetRaces(storeForRaces, rounds)).filter((effects) => effects === fitting).length;
  console.log(
    `  ${exact} of ${rounds} races of 50 payments for one budget, with two kills each, paid exactly what fits`,
  );
  if (single < races.length || exact < rounds || faults.some(([, found]) => found.length > 0)) process.exitCode = 1;
}

if (values.store !== "postgres") {
  const folder = mkdtempSync(join(tmpdir(), "countersign-chaos-"));
  await run("SQLite", { store: join(folder, "kills.db") }, join(folder, "races.db"));
  if (process.exitCode) console.log(`  The stores are kept in ${folder}.`);
  else rmSync(folder, { recursive: true });
}
if (values.store !== "sqlite") {
  const server = await startPostgres();
  try {
    const outages = { server, everyKills: 20 };
    await run("PostgreSQL", { store: await server.createDatabase(), outages }, await server.createDatabase());
  } finally {
    await server.stop();
  }
}
