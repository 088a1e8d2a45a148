import { type ChildProcess, execFile, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { chown, mkdtemp, rm, writeFile } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
import pg from "pg";

const run = promisify(execFile);

export interface PostgresServer {
  /** Makes an empty database, and gives its URL. `options` follows the name in `create database`. */
  createDatabase(options?: string): Promise<string>;
  /** Ends the server with no checkpoint, as a crash would. Its data and port are kept for `resume`. */
  crash(): Promise<void>;
  resume(): Promise<void>;
  /** `crash`, then `resume`. */
  restart(): Promise<void>;
  /** Ends the server and deletes its data. */
  stop(): Promise<void>;
}

/** Runs one statement on a connection of its own. */
export async function queryOnce(url: string, sql: string, values?: unknown[]): Promise<pg.QueryResultRow[]> {
  const client = new pg.Client(url);
  client.on("error", () => {});
  try {
    await client.connect();
    return (await client.query(sql, values)).rows;
  } finally {
    await client.end();
  }
}

/** `POSTGRES_BIN`, the PATH, or where `pg_config` says: Debian keeps the server's programs off the PATH. */
async function findPrograms(): Promise<string> {
  const hasServer = (folder?: string): boolean => Boolean(folder && existsSync(join(folder, "initdb")));
  const found = [process.env.POSTGRES_BIN, ...(process.env.PATH ?? "").split(delimiter)].find(hasServer);
  const folder = found ?? (await run("pg_config", ["--bindir"]).catch(() => undefined))?.stdout.trim();
  if (folder && hasServer(folder)) return folder;
  throw new Error("These tests need PostgreSQL 15 or later. Put initdb on the PATH, or its folder in POSTGRES_BIN.");
}

/** PostgreSQL refuses to run as root. */
async function serverAccount(): Promise<{ uid: number; gid: number } | undefined> {
  if (process.getuid?.() !== 0) return undefined;
  const idOf = async (flag: string): Promise<number> => Number((await run("id", [flag, "nobody"])).stdout);
  return { uid: await idOf("-u"), gid: await idOf("-g") };
}

async function freePort(): Promise<number> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}

/** Starts a real server on loopback, in a temporary folder, with default durability unless `settings` say otherwise. */
export async function startPostgres(settings: Record<string, string> = {}): Promise<PostgresServer> {
  const programs = await findPrograms();
  const account = await serverAccount();
  const folder = await mkdtemp(join(tmpdir(), "countersign-postgres-"));
  const [data, passwordFile] = [join(folder, "data"), join(folder, "password")];
  const password = randomBytes(16).toString("hex");
  await writeFile(passwordFile, password);
  if (account) for (const path of [folder, passwordFile]) await chown(path, account.uid, account.gid);
  const asServer = { ...account, cwd: folder };
  await run(
    join(programs, "initdb"),
    [
      "-D",
      data,
      "-U",
      "test",
      "--pwfile",
      passwordFile,
      "-A",
      "scram-sha-256",
      "-E",
      "UTF8",
      "--no-locale",
      "--no-sync",
    ],
    asServer,
  );

  const port = await freePort();
  const urlOf = (database: string): string => `postgres://test:${password}@127.0.0.1:${port}/${database}`;
  const all = { listen_addresses: "127.0.0.1", port, unix_socket_directories: "", ...settings };
  const flags = Object.entries(all).flatMap(([name, value]) => ["-c", `${name}=${value}`]);
  let server: ChildProcess | undefined;
  let databases = 0;
  const quit = (): unknown => server?.kill("SIGQUIT");
  const isRunning = (): boolean => server?.exitCode === null && server.signalCode === null;

  async function resume(): Promise<void> {
    let log = "";
    server = spawn(join(programs, "postgres"), ["-D", data, ...flags], {
      ...asServer,
      stdio: ["ignore", "ignore", "pipe"],
    });
    server.stderr?.on("data", (text) => {
      log = `${log}${text}`.slice(-2000);
    });
    while (!(await queryOnce(urlOf("postgres"), "select 1").catch(() => undefined))) {
      if (!isRunning()) throw new Error(`PostgreSQL did not start:\n${log}`);
      await setTimeout(50);
    }
  }

  async function crash(): Promise<void> {
    if (server && isRunning()) await Promise.all([once(server, "exit"), quit()]);
  }

  process.on("exit", quit);
  await resume();
  return {
    crash,
    resume,
    restart: () => crash().then(resume),
    async createDatabase(options = ""): Promise<string> {
      const name = `test_${++databases}`;
      await queryOnce(urlOf("postgres"), `create database ${name} ${options}`);
      return urlOf(name);
    },
    async stop(): Promise<void> {
      await crash();
      process.off("exit", quit);
      await rm(folder, { recursive: true, force: true });
    },
  };
}
