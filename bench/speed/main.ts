// npm run bench -- [peers] [changes] [growth] [idle] [postgres] [million] [soak] [imports] [stall] [load] [--rounds 5]
import { mkdirSync, mkdtempSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { startPostgres } from "../../test/support/postgres.ts";
import { bytesAfter } from "./growth.ts";
import { importTimesMs } from "./imports.ts";
import { loadRows, measureLoad } from "./load.ts";
import { interleaved, startWorker, stopAll, type Worker } from "./rounds.ts";
import { slowDisk } from "./slow-disk.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { rounds: { type: "string", default: "5" } },
});
const rounds = Number(values.rounds);
// In the checkout, since the system's temporary folder may be held in memory, where a commit costs nothing.
const cache = fileURLToPath(new URL("../../.cache", import.meta.url));
mkdirSync(cache, { recursive: true });
const folder = mkdtempSync(join(cache, "bench-"));
let files = 0;
const newFile = (): string => join(folder, `${++files}.db`);

const ratio = (ours = 0, theirs = 0): number => Number((ours / theirs).toFixed(2));
const alone = async (file: string, name: string, location = newFile()): Promise<Worker[]> => [
  await startWorker(file, name, location),
];

async function peers(): Promise<void> {
  const { dependencies } = JSON.parse(
    readFileSync(new URL("../../partners/frameworks/package.json", import.meta.url), "utf8"),
  );
  const ours = "Countersign, SQLite at synchronous=FULL";
  const entrants = {
    [ours]: await alone("countersign", "agentRun"),
    [`AI SDK ${dependencies.ai}, in memory`]: await alone("ai-sdk", "agentRun"),
    [`OpenAI Agents ${dependencies["@openai/agents"]}, in memory`]: await alone("openai-agents", "agentRun"),
    [`LangGraph ${dependencies["@langchain/langgraph"]}, SQLite checkpoints`]: await alone("langgraph", "agentRun"),
  };
  const [single, many] = [await interleaved(entrants, 1, rounds), await interleaved(entrants, 64, rounds)];
  await stopAll(entrants);
  const row = (name: string): object => ({
    "runs/s, one at a time": single[name],
    "ours ÷ theirs": ratio(single[ours], single[name]),
    "runs/s, 64 at once": many[name],
    "ours ÷ theirs, at 64": ratio(many[ours], many[name]),
  });
  console.table(Object.fromEntries(Object.keys(entrants).map((name) => [name, row(name)])));
}

/** Prints each entrant's rate at 64 at once, and its share of the first one's. */
async function compare(entrants: Record<string, Worker[]>): Promise<void> {
  const rates = Object.entries(await interleaved(entrants, 64, rounds));
  await stopAll(entrants);
  console.table(
    Object.fromEntries(rates.map(([name, rate]) => [name, { "a second": rate, share: ratio(rate, rates[0]?.[1]) }])),
  );
}

async function changes(): Promise<void> {
  await compare({
    "Bare group commit, SQLite": await alone("bare", "bareSqlite"),
    "Countersign changes, SQLite": await alone("countersign", "governedChange"),
  });
}

async function postgres(): Promise<void> {
  const server = await startPostgres();
  try {
    const url = await server.createDatabase();
    const nodes = await Promise.all([1, 2, 3].map(() => startWorker("countersign", "governedChange", url)));
    await compare({
      "Bare group commit, PostgreSQL": await alone("bare", "barePostgres", await server.createDatabase()),
      ...Object.fromEntries(
        nodes.map((_, index) => [`Countersign changes, nodes: ${index + 1}`, nodes.slice(0, index + 1)]),
      ),
    });
  } finally {
    await server.stop();
  }
}

async function million(): Promise<void> {
  const path = newFile();
  const filler = await startWorker("countersign", "governedChange", path);
  await filler.measure({ atOnce: 64, operations: 1_000_000 });
  await filler.stop();
  console.log(`A million changes take ${(statSync(path).size / 2 ** 30).toFixed(2)} GiB.`);
  for (const name of ["governedChange", "agentRun"]) {
    await compare({
      [`Countersign ${name}, empty store`]: await alone("countersign", name),
      [`Countersign ${name}, a million calls`]: await alone("countersign", name, path),
    });
  }
}

async function growth(): Promise<void> {
  const empty = await bytesAfter(0, newFile());
  const [short, long] = [(await bytesAfter(50, newFile())) - empty, (await bytesAfter(500, newFile())) - empty];
  console.log(
    `Stored beyond an empty store: ${short} bytes for 50 steps, ${long} for 500; ${ratio(long, short)} times.`,
  );
}

async function idle(): Promise<void> {
  const worker = await startWorker("countersign", "agentRun", newFile());
  await worker.measure({ atOnce: 8, operations: 1000 });
  await worker.measure({ atOnce: 0, durationMs: 10_000 });
  const { cpu } = await worker.measure({ atOnce: 0, durationMs: 20_000 });
  await worker.stop();
  console.log(`An idle runtime uses ${(cpu * 100).toFixed(2)}% of a core.`);
}

async function stall(): Promise<void> {
  const worker = await startWorker("countersign", "agentRun", newFile(), [], slowDisk(folder, 20));
  await worker.measure({ atOnce: 64, durationMs: 4000 });
  const { delayMs, perSecond } = await worker.measure({ atOnce: 64, durationMs: 2000 * rounds, samplesDelay: true });
  await worker.stop();
  console.log(
    `With 20 ms added to each flush and 64 runs at once: ${perSecond.toFixed(0)} runs/s, and an event loop delay of ${delayMs.toFixed(1)} ms at the 99th percentile.`,
  );
}

async function load(): Promise<void> {
  for (const [name, size, row] of loadRows) {
    const [small, large] = [await measureLoad(row, size / 10, newFile()), await measureLoad(row, size, newFile())];
    console.log(
      `${name}: ${small.toFixed(2)} at ${size / 10}, ${large.toFixed(2)} at ${size}; ${ratio(large, small)} times.`,
    );
  }
}

async function soak(): Promise<void> {
  const worker = await startWorker("countersign", "agentRun", newFile(), ["--expose-gc"]);
  for (let minute = 1; minute <= 10; minute++) {
    const { perSecond, heapMb, rssMb } = await worker.measure({ atOnce: 64, durationMs: 60_000 });
    console.log(
      `Minute ${minute}: ${perSecond.toFixed(0)} runs/s, heap ${heapMb.toFixed(1)} MB, resident ${rssMb.toFixed(0)} MB`,
    );
  }
  await worker.stop();
}

async function imports(): Promise<void> {
  const { ours, theirs } = importTimesMs(4 * rounds);
  console.log(`Importing countersign takes ${ours.toFixed(0)} ms, and ai ${theirs.toFixed(0)} ms.`);
}

const parts: Record<string, () => Promise<void>> = {
  peers,
  changes,
  growth,
  idle,
  postgres,
  million,
  soak,
  imports,
  stall,
  load,
};
try {
  const unknown = positionals.find((name) => !parts[name]);
  if (unknown) throw new Error(`There is no part "${unknown}". Choose from ${Object.keys(parts).join(", ")}.`);
  console.log(`Node.js ${process.version}; medians of ${rounds} rounds of 2 s; the model is scripted.`);
  for (const name of positionals.length > 0 ? positionals : ["peers", "changes", "growth", "idle", "load"])
    await parts[name]?.();
} finally {
  rmSync(folder, { recursive: true, force: true });
}
