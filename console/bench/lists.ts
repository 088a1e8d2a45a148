// Times the requests behind the console's lists, with a million calls (or as many as the argument says) in a SQLite ledger.
import { mkdtempSync, rmSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { DatabaseSync } from "@photostructure/sqlite";
import { createHandler, listen } from "countersign/server";
import { openAssistant } from "../../examples/assistant/assistant.ts";

const copies = Number(process.argv[2] ?? 1_000_000);
const rounds = 9;
const monthMs = 30 * 86_400_000;

/** The example makes one call of each kind. The rest are copies of its read, spread over a month, each for another order. */
async function fill(folder: string): Promise<void> {
  const assistant = await openAssistant({ folder });
  for (const prompt of [
    "Where is my order ORD-1042?",
    "Submit EXP-2001.",
    "Submit my 860 yuan taxi fare in Hangzhou.",
  ]) {
    await assistant.runtime.as("employee").run("assistant", { prompt });
  }
  await assistant.close();

  const database = new DatabaseSync(join(folder, "countersign.db"));
  const read = database.prepare("SELECT * FROM countersign_calls WHERE tool = 'get_order_status'").get();
  const call = JSON.parse(read.body);
  const insert = database.prepare(`INSERT INTO countersign_calls VALUES (${Object.keys(read).map(() => "?")})`);
  database.exec("PRAGMA cache_size = -200000; BEGIN");
  for (let copy = 0; copy < copies; copy++) {
    const at = Math.floor(call.createdAt - monthMs * (1 - copy / copies));
    const id = `call_${at.toString(36).padStart(9, "0")}${"0".repeat(19)}`;
    const tool = copy % 25_000 ? call.tool : "get_expense_policy";
    const body = JSON.stringify({
      ...call,
      id,
      tool,
      response: id,
      createdAt: at,
      settledAt: at + 2,
      arguments: { orderId: `ORD-${5_000_000 + copy}`, note: copy % 1000 ? "杭州出租车" : "上海酒店" },
    });
    insert.run(...Object.values({ ...read, id, tool, response: id, created_at: at, settled_at: at + 2, body }));
  }
  database.exec("INSERT OR IGNORE INTO countersign_labels (call_id) SELECT id FROM countersign_calls ORDER BY id");
  database.exec("COMMIT");
  database.close();
}

const requests = [
  ["Inbox", "manager", "approvals"],
  ["Needs attention", "operator", "attention"],
  ["Activity", "operator", "calls"],
  ["Activity, one's own", "employee", "calls"],
  ["Activity, a rare tool", "operator", "calls?tool=submit_expense"],
  ["Activity, a rare code", "operator", "calls?code=FORBIDDEN"],
  ["Activity, the last hour", "operator", `calls?from=${new Date(Date.now() - 3_600_000).toISOString()}`],
  ["Search, no match", "operator", "calls?q=nowhere"],
  ["Search, the oldest order's number", "operator", "calls?q=ORD-5000000"],
  ["Search, a word in every call", "operator", "calls?q=employee"],
  ["Search, the beginning of every order's number", "employee", "calls?q=5"],
  ["Search, Chinese in one call of 1,000", "operator", "calls?q=酒店"],
  ["Search, a common word with a rare code", "operator", "calls?q=employee&code=FORBIDDEN"],
  ["Search, a common word with a tool of 1 in 25,000", "operator", "calls?q=emp&tool=get_expense_policy"],
  ["Search, a common word with a rare one", "operator", "calls?q=employee 5000001"],
] as const;

function median(timesMs: number[]): string {
  return `${timesMs
    .sort((one, other) => one - other)
    [rounds >> 1]?.toFixed(0)
    .padStart(5)} ms`;
}

const folder = mkdtempSync(join(tmpdir(), "console-lists-"));
try {
  await fill(folder);
  const { runtime, close } = await openAssistant({ folder });
  const listener = await listen(createHandler({ runtime }), { port: 0 });
  console.log(`${copies.toLocaleString("en")} calls, Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}`);
  async function headersOf(person: string): Promise<Record<string, string>> {
    const signedIn = await fetch(await listener.signInLink(person), { redirect: "manual" });
    return { cookie: signedIn.headers.getSetCookie()[0]?.split(";")[0] ?? "" };
  }

  // The server indexes in the background. Until it has finished, a search with no match gives a cursor for the rest.
  const [indexingSince, operator] = [performance.now(), { headers: await headersOf("operator") }];
  while ((await (await fetch(`${listener.url}/api/calls?q=nowhere`, operator)).json()).nextCursor)
    await setTimeout(5000);
  console.log(`Indexing them for search took about ${((performance.now() - indexingSince) / 1000).toFixed(0)} s.`);

  for (const [name, person, path] of requests) {
    const headers = await headersOf(person);
    const [timesMs, cpuTimesMs]: [number[], number[]] = [[], []];
    let items = 0;
    for (let round = 0; round < rounds; round++) {
      const [startedAt, cpuBefore] = [performance.now(), process.cpuUsage()];
      const response = await fetch(`${listener.url}/api/${path}`, { headers });
      if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
      items = (await response.json()).items.length;
      timesMs.push(performance.now() - startedAt);
      const { user, system } = process.cpuUsage(cpuBefore);
      cpuTimesMs.push((user + system) / 1000);
    }
    console.log(`${name.padEnd(50)} ${median(timesMs)} ${median(cpuTimesMs)} of CPU  ${items} items`);
  }
  await listener.close();
  await close();
} finally {
  rmSync(folder, { recursive: true });
}
