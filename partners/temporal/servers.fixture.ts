import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { Client, Connection } from "@temporalio/client";
import { DefaultLogger, Runtime } from "@temporalio/worker";
import { afterAll, beforeAll } from "vitest";
import { temporal } from "../../src/runs/temporal/index.ts";
import { postgres } from "../../src/stores/postgres/index.ts";
import { startPostgres } from "../../test/support/postgres.ts";

async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}

/** Temporal's development server, in memory and on loopback. `temporal` is on the PATH, or in TEMPORAL_BIN. */
async function startTemporal() {
  const port = await freePort();
  const address = `127.0.0.1:${port}`;
  const flags = [
    "--headless",
    "--ip",
    "127.0.0.1",
    "--port",
    `${port}`,
    "--log-level",
    "never",
    "--disable-config-file",
  ];
  const env = { ...process.env, TEMPORAL_VERSION_CHECK_DISABLED: "true" };
  const server = spawn(join(process.env.TEMPORAL_BIN ?? "", "temporal"), ["server", "start-dev", ...flags], {
    env,
    stdio: "ignore",
  });
  await once(server, "spawn").catch((cause) => {
    throw new Error("These tests need Temporal's CLI. Put temporal on the PATH, or its folder in TEMPORAL_BIN.", {
      cause,
    });
  });
  const quit = () => server.kill("SIGKILL");
  process.on("exit", quit);
  const connection = Connection.lazy({ address });
  while (!(await connection.workflowService.describeNamespace({ namespace: "default" }).catch(() => undefined))) {
    if (server.exitCode !== null) throw new Error("Temporal's development server did not start.");
    await setTimeout(100);
  }
  const stop = () => connection.close().then(() => Promise.all([once(server, "exit"), quit()]));
  return { address, client: new Client({ connection }), stop };
}

/** Starts both servers for this test file. Each site has a database and a task queue of its own. */
export function useServers() {
  const servers = {};
  let sites = 0;
  beforeAll(async () => {
    Runtime.install({ logger: new DefaultLogger("ERROR") });
    servers.postgres = await startPostgres();
    servers.temporal = await startTemporal();
  });
  afterAll(() => Promise.all([servers.postgres?.stop(), servers.temporal?.stop()]));

  async function openSite() {
    const url = await servers.postgres.createDatabase();
    const engine = { address: servers.temporal.address, taskQueue: `site-${++sites}`, heartbeatTimeoutMs: 8000 };
    const secret = "a-signing-secret-for-these-tests-only";
    return { url, engine, secret, options: () => ({ store: postgres(url), engine: temporal(engine), secret }) };
  }
  return { servers, openSite };
}
