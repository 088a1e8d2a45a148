// Parks many runs, then measures the memory that they hold and the speed of other runs beside them.
// Usage: npm run bench:waiting -- [waiting runs] [rounds]
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { type Actor, createRuntime, defineAgent, defineTool, defineWorkflow, type Runtime } from "countersign";
import { sqlite } from "countersign/sqlite";
import { scriptedModel } from "countersign/testing";
import { z } from "zod";

const [waitingRuns = 10_000, rounds = 7] = process.argv.slice(2).map(Number);
const budgetMb = 50;
const atOnce = 64;
const runsPerRound = 1000;

const input = z.object({ id: z.string() });
const tools = [
  defineTool({ name: "look", description: "Look up an order.", effect: "read", input, execute: ({ input }) => input }),
  defineTool({
    name: "pay",
    description: "Pay for an order.",
    effect: "write",
    input,
    authorize: () => true,
    approval: "self",
    execute: () => ({ paid: true }),
  }),
];
const agents = tools.map(({ name }) => {
  const model = scriptedModel([({ prompt }) => ({ calls: [{ name, arguments: { id: prompt } }] }), "Done."]);
  return defineAgent({ name, instructions: "Help.", tools: [name], model });
});
const workflows = [
  defineWorkflow({ name: "sleep", run: ({ step }) => step.sleep("a day", { ms: 86_400_000 }) }),
  defineWorkflow({ name: "listen", run: ({ step }) => step.event("reply") }),
];

const folder = mkdtempSync(join(tmpdir(), "countersign-waiting-"));
let serial = 0;

async function open(file: string): Promise<Runtime> {
  const runtime = createRuntime({
    tools,
    agents,
    workflows,
    store: sqlite(join(folder, file)),
    principal: (id) => ({ id }),
  });
  await runtime.start();
  return runtime;
}

/** Gives runs a second. */
async function runMany(actor: Actor, count: number, names: string[], expected: string): Promise<number> {
  const startedAt = performance.now();
  let started = 0;
  const runInTurn = async (): Promise<void> => {
    while (started < count) {
      const { status } = await actor.run(names[started++ % names.length] ?? "", { prompt: `order ${serial++}` });
      if (status !== expected) throw new Error(`A run is ${status}, not ${expected}.`);
    }
  };
  await Promise.all(Array.from({ length: atOnce }, runInTurn));
  return (count * 1000) / (performance.now() - startedAt);
}

async function memoryMb(): Promise<{ heap: number; resident: number }> {
  if (!globalThis.gc) throw new Error("Run this with --expose-gc.");
  for (let collections = 0; collections < 3; collections++) {
    globalThis.gc();
    await setTimeout(500);
  }
  const { heapUsed, external, rss } = process.memoryUsage();
  return { heap: (heapUsed + external) / 1e6, resident: rss / 1e6 };
}

function median(values: number[]): number {
  return values.toSorted((first, second) => first - second)[values.length >> 1] ?? Number.NaN;
}

const [crowded, quiet] = [await open("crowded.db"), await open("quiet.db")];
try {
  const [beside, alone] = [crowded.as("alice"), quiet.as("alice")];
  // Warm both up, with as many runs, so that compiled code, the grown heap and SQLite's page cache are not
  // charged to the waiting runs.
  for (const actor of [beside, alone]) await runMany(actor, waitingRuns, ["look"], "completed");
  const before = await memoryMb();
  await runMany(beside, waitingRuns, ["pay", "sleep", "pay", "listen"], "waiting");
  const after = await memoryMb();

  const rates: { beside: number; alone: number }[] = [];
  for (let round = 0; round < rounds; round++) {
    const rate = (actor: Actor): Promise<number> => runMany(actor, runsPerRound, ["look"], "completed");
    rates.push(
      round % 2
        ? { beside: await rate(beside), alone: await rate(alone) }
        : { alone: await rate(alone), beside: await rate(beside) },
    );
  }

  const [oldest] = await beside.approvals({ limit: 1 });
  const runId = oldest && (await beside.inspect(oldest.id))?.runId;
  if (!oldest || !runId) throw new Error("No run awaits an approval.");
  const approvedAt = performance.now();
  await beside.approve(oldest.id, oldest);
  const { status } = await beside.waitForRun(runId);
  const resumeMs = performance.now() - approvedAt;

  const added = { heap: after.heap - before.heap, resident: after.resident - before.resident };
  console.log(`${waitingRuns} waiting runs: half for an approval, a quarter for a time, a quarter for an event.`);
  console.log(
    `Node.js ${process.versions.node}, SQLite at synchronous=FULL, a scripted model, ${atOnce} runs at once.`,
  );
  console.table({
    "Heap added (MB)": added.heap.toFixed(1),
    "Resident memory added (MB)": added.resident.toFixed(1),
    "Other runs a second, beside them": median(rates.map((rate) => rate.beside)).toFixed(0),
    "Other runs a second, with none waiting": median(rates.map((rate) => rate.alone)).toFixed(0),
    [`Ratio, median of ${rounds} rounds`]: median(rates.map((rate) => rate.beside / rate.alone)).toFixed(2),
    [`From one approval to its run ${status} (ms)`]: resumeMs.toFixed(0),
  });
  if (Math.max(added.heap, added.resident) >= budgetMb || status !== "completed") process.exitCode = 1;
} finally {
  await Promise.all([crowded.close(), quiet.close()]);
  rmSync(folder, { recursive: true });
}
