import { accessSync, constants, existsSync, realpathSync } from "node:fs";
import { delimiter, join } from "node:path";
import { defaultStore } from "../open-store.ts";
import type { Entry, Server } from "./servers.ts";

/** With these the client signs in to the server itself, which it can't do through the gateway. */
const signInKeys = ["oauth", "auth", "headersHelper"];

/** Whether `countersign` on the PATH is this very program. What npx puts there is gone when the client starts. */
function isOnPath(program: string): boolean {
  const folders = (process.env.PATH ?? "").split(delimiter).filter((folder) => !folder.includes("node_modules"));
  const found = folders.map((folder) => join(folder, "countersign")).find((file) => existsSync(file));
  if (!found) return false;
  try {
    accessSync(found, constants.X_OK);
    return realpathSync(found) === program;
  } catch {
    return false;
  }
}

/** How a client can start this program. The short name is best, since it outlasts an upgrade and suits a shared file. */
export function launcherFor({ env }: Pick<Entry, "env"> = {}): string[] {
  const program = realpathSync(process.argv[1] as string);
  return !env?.PATH && isOnPath(program) ? ["countersign"] : [process.execPath, ...process.execArgv, program];
}

/** The arguments that follow `countersign gateway`, if that is what the entry starts. */
export function gatewayArguments({ command = "", args = [] }: Entry): string[] | undefined {
  const words = [command, ...args];
  const isOurs = (word = ""): boolean => /(^|[\\/])countersign(\.cmd|@[^\\/]+)?$|[\\/]cli[\\/]main\.[jt]s$/.test(word);
  const at = words.findIndex((word, index) => word === "gateway" && isOurs(words[index - 1]));
  return at < 0 ? undefined : words.slice(at + 1);
}

/** Why this server can't be wrapped, if it can't. */
export function obstacleTo(entry: Entry): string | undefined {
  const { command, url, type, args = [] } = entry;
  if ((command === undefined) === (url === undefined)) return 'It needs either a "command" or a "url".';
  if (type !== undefined && !/^(stdio|sse|http|streamable-?http)$/i.test(type))
    return `The gateway does not speak "${type}".`;
  if (url !== undefined && !/^(https?:|\$\{)/i.test(url)) return "Its URL is not an http or https address.";
  const signIn = url && signInKeys.find((key) => key in entry);
  if (signIn) return `The client signs in to it ("${signIn}"), which it can't do through the gateway.`;
  if (command && args.length === 0 && /^[^\s\\/]+\s/.test(command)) {
    return 'Its "command" holds arguments. Move them to "args", and import again.';
  }
  return undefined;
}

function variableFor(header: string): string {
  return `COUNTERSIGN_HEADER_${header.toUpperCase().replace(/\W/g, "_")}`;
}

/** The entry that starts the gateway around this server. Secrets stay in `env`, off the command line. */
export function wrapped({ name, entry }: Server): Entry {
  const { url, headers = {}, ...rest } = entry;
  const [command, ...launch] = launcherFor(entry);
  const start = [...launch, "gateway", "--name", name];
  // Another home folder would give the gateway another store than the one that the terminal looks in.
  if (entry.env?.HOME || entry.env?.USERPROFILE) start.push("--store", defaultStore());
  if (url === undefined) {
    const names = Object.entries(entry.env ?? {}).flatMap(([key, value]) => (value === null ? [] : key));
    // The client reads the file, so which variables it holds is not known here.
    const passed = [...names, ...(entry.envFile ? ["*"] : [])].flatMap((key) => ["--env", key]);
    return { ...entry, command, args: [...start, ...passed, "--", entry.command as string, ...(entry.args ?? [])] };
  }
  const sent = Object.entries(headers).filter(([, value]) => value !== null);
  const args = [...start, "--url", url, ...sent.flatMap(([key]) => ["--header", `${key}=${variableFor(key)}`])];
  const env = { ...entry.env, ...Object.fromEntries(sent.map(([key, value]) => [variableFor(key), value])) };
  return { ...rest, ...(entry.type && { type: "stdio" }), command, args, ...(sent.length > 0 && { env }) };
}

/** The server's own entry again, with whatever has been changed in it since. `before` is the entry in the backup. */
export function unwrapped(entry: Entry, before: Entry | undefined): Entry | undefined {
  const words = gatewayArguments(entry) ?? [];
  const { command: _gateway, args: _options, ...rest } = entry;
  if (words.includes("--")) {
    const [command, ...args] = words.slice(words.indexOf("--") + 1);
    return { ...rest, command, ...((args.length > 0 || before?.args) && { args }) };
  }
  const valuesOf = (option: string): string[] => words.filter((_word, index) => words[index - 1] === option);
  const [url] = valuesOf("--url");
  if (url === undefined) return undefined;
  const { env: given = {}, type, ...others } = rest;
  const pairs = valuesOf("--header").map((pair) => pair.split("=") as [string, string]);
  const env = Object.entries(given).filter(([name]) => pairs.every(([, variable]) => variable !== name));
  return {
    ...others,
    ...(type && { type: before?.type ?? "http" }),
    url,
    ...(pairs.length > 0 && {
      headers: Object.fromEntries(pairs.map(([name, variable]) => [name, given[variable] ?? ""])),
    }),
    ...(env.length > 0 && { env: Object.fromEntries(env) }),
  };
}
