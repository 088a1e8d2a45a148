import { resolve } from "node:path";
import type { Config } from "./file.ts";
import { check } from "./issues.ts";
import { ConfigError, type Path, Place } from "./place.ts";
import { configSettings } from "./settings.ts";

export interface OneLine {
  command: readonly string[];
  store: string;
  /** Names of our own variables to pass on. */
  env?: readonly string[];
  relay?: readonly string[];
  replayWindowMs?: number;
  resultBytes?: number;
}

/** Twice the usual, since servers often give a result both as text and as structured content. */
const defaultResultBytes = 64 * 1024;

function inherited(names: readonly string[]): Record<string, string> {
  const entries = names.map((name) => {
    if (name.includes("="))
      throw new ConfigError("--env takes a variable's name alone. Set its value in the environment.");
    const value = process.env[name];
    if (value === undefined) throw new ConfigError(`--env names ${name}, but the gateway has no such variable.`);
    return [name, value];
  });
  return Object.fromEntries(entries);
}

/** The option of `countersign gateway` that gave the setting at this path. */
function optionOf(path: Path): string {
  const key = path.findLast((step) => typeof step === "string") ?? "";
  return key === "command" ? "COMMAND" : `--${key.replace(/[A-Z]/g, "-$&").toLowerCase()}`;
}

/** The config that wraps one server: what it marks read-only runs, and all else waits for the local user. */
export function oneLineConfig({
  command: [command, ...args],
  store,
  env = [],
  relay,
  replayWindowMs,
  resultBytes,
}: OneLine): Config {
  const server = { command, args, env: inherited(env), relay, trustAnnotations: true };
  const limits = { resultBytes: resultBytes ?? defaultResultBytes };
  const result = check(configSettings, { store, sources: { server }, mcp: { replayWindowMs }, limits });
  if ("problems" in result) {
    throw new ConfigError(result.problems.map(({ path, message }) => `${optionOf(path)}: ${message}`).join("\n"));
  }
  return { settings: result.value, folder: resolve(), place: new Place() };
}
