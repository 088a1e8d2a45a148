import { existsSync, mkdirSync, statSync } from "node:fs";
import { homedir, userInfo } from "node:os";
import { dirname, join } from "node:path";
import { type Command, Option } from "commander";
import type { Decider } from "../core/model/api.ts";
import type { Principal } from "../core/model/principal.ts";
import type { Store } from "../core/model/store.ts";
import type { Runtime } from "../runtime/contract.ts";

export const postgresUrl = /^postgres(ql)?:\/\//i;

/** It depends on the home folder alone: a client starts the gateway with few other variables of the user's terminal. */
export function defaultStore(): string {
  return join(homedir(), ".countersign", "gateway.db");
}

/** The `--store` option, for `command.addOption`. */
export function storeOption(): Option {
  return new Option("--store <file|url>", "an SQLite file, or a postgres:// URL")
    .env("COUNTERSIGN_STORE")
    .default(defaultStore(), "the gateway's, ~/.countersign/gateway.db");
}

export const usualConfig = "countersign.yaml";

/**
 * Beside a server's config, a command that fell back on the editor's store would pause or list the wrong one. The config
 * is not read in its place, since it may be a stranger's, in a cloned project.
 */
export function refuseUnclearStore(command: Command): void {
  const readsLogs = command.name() === "replay" && command.args.length > 0;
  if (command.getOptionValueSource("store") !== "default" || readsLogs || !existsSync(usualConfig)) return;
  throw new Error(
    `There is a ${usualConfig} here, so say which store you mean, with --store or COUNTERSIGN_STORE.\n` +
      `That server's is under "store" in the file (by default countersign.db). Your editor's is ${defaultStore()}.`,
  );
}

export interface StoreFlags {
  store: string;
  json?: true;
}

/** A subcommand that takes `--store` and `--json`. */
export function storeCommand(parent: Command, name: string, description: string): Command {
  return parent.command(name).description(description).addOption(storeOption()).option("--json", "print JSON");
}

/** The store at a path or URL, not yet opened. Opening it creates it if need be. */
export async function storeAt(location: string, options: { migrate?: boolean } = {}): Promise<Store> {
  if (postgresUrl.test(location)) return (await import("../stores/postgres/index.ts")).postgres(location, options);
  if (location === defaultStore()) mkdirSync(dirname(location), { recursive: true, mode: 0o700 });
  return (await import("../stores/sqlite/index.ts")).sqlite(location, options);
}

/** Makes the default store, and its secret unless one is given, if no gateway has yet. */
export async function createDefaultStore(): Promise<void> {
  const store = await storeAt(defaultStore());
  await (process.env.COUNTERSIGN_SECRET ? store.open() : store.defaultSecret()).finally(() => store.close());
}

export function requireStoreFile(location: string): void {
  // Anything else that looks like a URL is not repeated, since it may hold a password.
  if (location.includes("://")) throw new Error("--store takes the path of an SQLite file, or a postgres:// URL.");
  if (!existsSync(location) || statSync(location).size === 0) {
    const advice =
      location === defaultStore() ? " `countersign gateway` makes it. For another store, give --store." : "";
    throw new Error(`There is no store at ${location}.${advice}`);
  }
}

/** Like `storeAt`, for commands that inspect: a mistyped name must not become a new, empty store. */
async function existingStoreAt(location: string): Promise<Store> {
  if (postgresUrl.test(location)) {
    return (await import("../stores/postgres/index.ts")).postgres(location, { create: false });
  }
  requireStoreFile(location);
  return storeAt(location);
}

/** Opens an existing store for the length of `work`, which is given the time by the database's clock if it has one. */
export async function withStore<Result>(
  location: string,
  work: (store: Store, now: number) => Promise<Result>,
): Promise<Result> {
  const store = await existingStoreAt(location);
  await store.open();
  try {
    return await work(store, (await store.now?.()) ?? Date.now());
  } finally {
    await store.close();
  }
}

/** From the environment, or else the file beside an SQLite store. It never makes a new one. */
export async function secretsFor(location: string, store: Store): Promise<string[]> {
  const { COUNTERSIGN_SECRET: current, COUNTERSIGN_PREVIOUS_SECRET: previous } = process.env;
  const { secretPathOf } = await import("../stores/sqlite/secret.ts");
  const file = postgresUrl.test(location) ? undefined : secretPathOf(location);
  const secret = current || (file && existsSync(file) ? await store.defaultSecret() : undefined);
  if (!secret) {
    const missing = file ? `There is no ${file}. Put it back, or set` : "A PostgreSQL store has no secret file. Set";
    throw new Error(`${missing} COUNTERSIGN_SECRET to the runtime's secret.`);
  }
  return previous ? [secret, previous] : [secret];
}

/** `secretsFor`, for commands that sign: a signature by the wrong secret would spoil an approval or the audit chain. */
export async function signingSecretsFor(location: string, store: Store): Promise<string[]> {
  const secrets = await secretsFor(location, store);
  const { checkSecrets } = await import("../runtime/secret.ts");
  await checkSecrets(store, secrets);
  return secrets;
}

/** The name under which the command line's decisions are audited. */
export function operatorName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run under an id that has no account.
    return `uid ${process.getuid?.()}`;
  }
}

/** Acts as the operator on an existing store. The runtime has no tools, does no background work, and knows only `user`. */
export function withOperator<Result>(
  location: string,
  work: (operator: Decider, runtime: Runtime) => Promise<Result>,
  user?: Principal,
): Promise<Result> {
  return withStore(location, async (store) => {
    const { createRuntime } = await import("../index.ts");
    const runtime = createRuntime({
      store,
      principal: (id) => (id === user?.id ? user : undefined),
      secret: await secretsFor(location, store),
    });
    await runtime.start({ background: false });
    try {
      return await work(runtime.operator(operatorName()), runtime);
    } finally {
      await runtime.close();
    }
  });
}
