// Times the official client's calls over HTTP: straight to a server, and through `countersign serve` to the same one.
// Usage: npm run bench:gateway -- [rounds] [calls a round] [calls to warm up]
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, openSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { fileURLToPath } from "node:url";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const [rounds = 5, callsPerRound = 500, warmUpCalls = 1500] = process.argv.slice(2).map(Number);
const target = 2.5;
const folder = mkdtempSync(join(tmpdir(), "countersign-gateway-"));
const command = fileURLToPath(new URL("../../dist/src/cli/main.js", import.meta.url));
const key = randomUUID();
const children: ChildProcess[] = [];
let serial = 0;

/** Starts a program, and returns the first address that it prints. */
async function start(...args: string[]): Promise<string> {
  const log = openSync(join(folder, `${children.length}.log`), "w");
  const child = spawn(process.execPath, args, { stdio: ["ignore", "pipe", log] });
  children.push(child);
  for await (const line of createInterface({ input: child.stdout as Readable })) {
    const [url] = /http:\S+/.exec(line) ?? [];
    if (url) return url;
  }
  throw new Error(`${args.join(" ")} did not start.`);
}

async function connect(url: string): Promise<Client> {
  const client = new Client({ name: "bench", version: "1" }, { versionNegotiation: { mode: "auto" } });
  const requestInit = { headers: { authorization: `Bearer ${key}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
  await client.listTools();
  return client;
}

/** Each client sends its next call as soon as the last is answered. Returns each call's milliseconds. */
async function time(clients: Client[], name: string, calls: number): Promise<number[]> {
  const times: number[] = [];
  const keepCalling = async (client: Client): Promise<void> => {
    for (let call = 0; call < calls / clients.length; call++) {
      const id = `order-${serial++}`;
      const startedAt = performance.now();
      const result = await client.callTool({ name, arguments: { id } });
      times.push(performance.now() - startedAt);
      if (result.isError || !JSON.stringify(result.content).includes(id)) throw new Error(JSON.stringify(result));
    }
  };
  await Promise.all(clients.map(keepCalling));
  return times;
}

function percentile(times: number[], share: number): number {
  return times.toSorted((a, b) => a - b)[Math.floor(times.length * share)] as number;
}

try {
  const upstream = await start(...process.execArgv, fileURLToPath(new URL("upstream.ts", import.meta.url)));
  const tools = { get_order: { effect: "read" }, ship_order: { approval: "never" } };
  const apiKeys = [
    { name: "bench", principal: "ann", hash: `sha256:${createHash("sha256").update(key).digest("hex")}` },
  ];
  const server = { port: 0, limits: { requestsPerMinute: 10_000_000 } };
  const config = join(folder, "countersign.yaml");
  writeFileSync(config, JSON.stringify({ sources: { orders: { url: upstream, tools } }, auth: { apiKeys }, server }));
  const gateway = await start(command, "serve", "--config", config);
  const sides = await Promise.all(
    [upstream, gateway].map((url) => Promise.all(Array.from({ length: 50 }, () => connect(url)))),
  );
  for (const clients of sides) await time(clients, "get_order", warmUpCalls);

  console.log(
    `Node ${process.version}, ${availableParallelism()} × ${cpus()[0]?.model}. Times in ms; SQLite, audit, API key and logs on.`,
  );
  const rows = [];
  for (const [call, name] of [
    ["read", "get_order"],
    ["write", "ship_order"],
  ] as const) {
    for (const count of [1, 50]) {
      const times: [number[], number[]] = [[], []];
      // The two take turns, so that a noisy machine slows both alike.
      for (let round = 0; round < rounds; round++) {
        for (const [side, clients] of sides.entries())
          times[side]?.push(...(await time(clients.slice(0, count), name, callsPerRound)));
      }
      const [direct, governed] = times;
      const rounded = (value: number): number => Number(value.toFixed(2));
      const ratio = percentile(governed, 0.5) / percentile(direct, 0.5);
      rows.push({
        call,
        clients: count,
        "direct p50": rounded(percentile(direct, 0.5)),
        "governed p50": rounded(percentile(governed, 0.5)),
        "direct p99": rounded(percentile(direct, 0.99)),
        "governed p99": rounded(percentile(governed, 0.99)),
        ratio: rounded(ratio),
        [`at most ${target}`]: call === "read" ? (ratio <= target ? "met" : "MISSED") : "",
      });
    }
  }
  console.table(rows);
  await Promise.all(sides.flat().map((client) => client.close()));
  const verify = [command, "audit", "verify", "--store", join(folder, "countersign.db")];
  execFileSync(process.execPath, verify, { stdio: "inherit" });
} finally {
  for (const child of children.reverse()) if (child.kill()) await once(child, "exit");
  rmSync(folder, { recursive: true });
}
