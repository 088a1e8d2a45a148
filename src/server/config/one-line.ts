import { resolve } from "node:path";
import { RE2JS } from "re2js";
import { matchesGlob } from "../../sources/remote/glob.ts";
import type { Config } from "./file.ts";
import { check } from "./issues.ts";
import { ConfigError, type Path, Place } from "./place.ts";
import { configSettings } from "./settings.ts";
import { wrap } from "./wrapped.ts";

/** The options of `countersign gateway`. */
export interface OneLine {
  command: readonly string[];
  url?: string;
  store: string;
  /** The store is the user's default, which other servers share. */
  isShared: boolean;
  name?: string;
  /** Names of our own variables to pass on, or globs. */
  env?: readonly string[];
  /** Each is `HEADER=VARIABLE`. */
  header?: readonly string[];
  read?: readonly string[];
  allow?: readonly string[];
  refusal?: readonly string[];
  relay?: readonly string[];
  replayWindowMs?: number;
  resultBytes?: number;
}

/** Twice the usual, since servers often give a result both as text and as structured content. */
const defaultResultBytes = 64 * 1024;

function variable(option: string, name: string): string {
  const value = process.env[name];
  if (value === undefined) throw new ConfigError(`${option} names ${name}, but the gateway has no such variable.`);
  return value;
}

function namedVariables(names: readonly string[]): Record<string, string> {
  if (names.some((name) => name.includes("="))) {
    throw new ConfigError("--env takes a variable's name alone. Set its value in the environment.");
  }
  return Object.fromEntries(names.filter((name) => !name.includes("*")).map((name) => [name, variable("--env", name)]));
}

/** A glob never passes on the gateway's own variables, which include its secret. */
function matchingVariables(globs: readonly string[]): Record<string, string | undefined> {
  const passes = (name: string): boolean =>
    !name.startsWith("COUNTERSIGN_") && globs.some((glob) => matchesGlob(glob, name));
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => passes(name)));
}

/** A value comes from the environment, since other users of the machine can read a command line. */
function headersOf(pairs: readonly string[]): Record<string, string> {
  const entries = pairs.map((pair) => {
    const [, header, name] = /^([\w!#$%&'*+.^`|~-]+)=([A-Za-z_]\w*)$/.exec(pair) ?? [];
    if (header && name) return [header, variable("--header", name)];
    throw new ConfigError("--header takes a header's name and the variable that holds its value: Authorization=TOKEN.");
  });
  return Object.fromEntries(entries);
}

/** A regular expression in which a `*` after plain text stands for any text, as it does in a glob. */
function refusalOf(pattern: string): { match: string } {
  const match = pattern.replace(/(\\.|[.)\]])\*|\\.|\*/g, (part) => (part === "*" ? ".*" : part));
  let compiled: RE2JS;
  try {
    compiled = RE2JS.compile(match);
  } catch (error) {
    throw new ConfigError(`--refusal ${pattern}: ${(error as Error).message}. Escape a literal sign with \\.`);
  }
  if (!compiled.matcher("").find()) return { match };
  throw new ConfigError(`--refusal "${pattern}" matches every error, even of a change that half ran. Give its words.`);
}

/** The option of `countersign gateway` that gave the setting at this path. */
function optionOf(path: Path): string {
  const key = path.findLast((step) => typeof step === "string") ?? "";
  return key === "command" ? "COMMAND" : `--${key.replace(/[A-Z]/g, "-$&").toLowerCase()}`;
}

/** The config that wraps one server: what it marks read-only runs, and all else waits for the local user. */
export function oneLineConfig(line: OneLine): Config {
  const { url, store, isShared, name, env = [], header = [], read = [], allow = [], refusal = [] } = line;
  const [command, ...args] = line.command;
  if (url === undefined ? header.length > 0 : env.length > 0) {
    throw new ConfigError("--header goes with --url, and --env with a command.");
  }
  if (name === "") throw new ConfigError("--name needs a name.");
  const named = url === undefined ? namedVariables(env) : headersOf(header);
  const address =
    url === undefined ? { command, args, env: { ...matchingVariables(env), ...named } } : { url, headers: named };
  const server = {
    ...address,
    relay: line.relay,
    trustAnnotations: true,
    defaults: { refusals: refusal.map(refusalOf) },
  };
  const result = check(configSettings, {
    store,
    sources: { [name ?? "server"]: server },
    mcp: { replayWindowMs: line.replayWindowMs },
    limits: { resultBytes: line.resultBytes ?? defaultResultBytes },
  });
  if ("problems" in result) {
    throw new ConfigError(result.problems.map(({ path, message }) => `${optionOf(path)}: ${message}`).join("\n"));
  }
  for (const source of Object.values(result.value.sources)) wrap(source, { name, named, isShared, read, allow });
  return { settings: result.value, folder: resolve(), place: new Place() };
}
