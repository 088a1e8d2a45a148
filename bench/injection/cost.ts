// What provenance adds to a call, as the conversation and the call grow.
import { createRuntime, defineTool, refuse } from "countersign";
import { sqlite } from "countersign/sqlite";

const resultBytes = 10_000;
const calls = 300;

let state = 1;
/** Made-up words, nearly all distinct: the worst case for the index. The same on every run. */
function prose(bytes: number): string {
  let text = "";
  while (text.length < bytes) {
    state = (state * 48271) % 2147483647;
    text += `${state.toString(36).replace(/\d/g, "e")} `;
  }
  return text;
}

const median = (times: number[]): number => times.sort((a, b) => a - b)[times.length >> 1] as number;

async function measure(historyBytes: number, callBytes: number): Promise<Record<string, number>> {
  const input = { type: "object", properties: { to: { type: "string" }, body: { type: "string" } } };
  const send = {
    description: "Sends a mail.",
    effect: "write",
    input,
    authorize: () => true,
    // A change that succeeded would add its text to the history, which is to stay the size that is being measured.
    execute: () => refuse("CONFLICT", "No."),
  } as const;
  const runtime = createRuntime({
    tools: [
      defineTool({
        name: "read",
        description: "Reads a mail.",
        effect: "read",
        input,
        execute: () => prose(resultBytes),
      }),
      defineTool({ ...send, name: "send_checked", approval: "if-influenced", sinks: ["to"] }),
      defineTool({ ...send, name: "send_unchecked", approval: "never" }),
    ],
    store: sqlite(":memory:"),
    secret: "a secret for a store that lasts one benchmark",
    principal: (id) => ({ id }),
  });
  await runtime.start();
  const turn = runtime.as("alice").turn({ conversation: "c", prompt: "Write to bob@corp.example" });
  for (let bytes = 0; bytes < historyBytes; bytes += resultBytes) await turn.call({ name: "read" });

  async function time(name: string): Promise<number> {
    const proposal = { name, arguments: { to: "bob@corp.example", body: prose(callBytes) } };
    const start = performance.now();
    const { status } = await turn.call(proposal);
    if (status !== "failed") throw new Error(`${name} is ${status}.`);
    return performance.now() - start;
  }
  const firstMs = await time("send_checked");
  const checked: number[] = [];
  const unchecked: number[] = [];
  for (let index = 0; index < calls; index++) {
    unchecked.push(await time("send_unchecked"));
    checked.push(await time("send_checked"));
  }
  await runtime.close();
  const times = { firstMs, checkedMs: median(checked), uncheckedMs: median(unchecked) };
  const rounded = Object.entries(times).map(([name, ms]) => [name, Number(ms.toFixed(2))]);
  return { historyBytes, callBytes, ...Object.fromEntries(rounded) };
}

await measure(100_000, 1000);
const rows = [];
for (const callBytes of [1000, 10_000]) {
  for (const historyBytes of [100_000, 1_000_000]) rows.push(await measure(historyBytes, callBytes));
}
if (process.argv.includes("--json")) console.log(JSON.stringify(rows));
else console.table(rows);
