// Installs the frameworks if they are missing. With --sqlite it also compiles the driver of LangGraph's SQLite
// checkpointer against this Node.js's own headers, which takes a few minutes and needs Python, make and a C++ compiler.
import { execSync, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { dirname } from "node:path";

const [major, minor] = process.versions.node.split(".").map(Number);
if (major < 22 || (major === 22 && minor < 18)) {
  console.error(`The frameworks need Node.js 22.18 or later. This is ${process.version}.`);
  process.exit(1);
}

await import("../../scripts/setup.mjs");
const options = { cwd: import.meta.dirname, stdio: ["ignore", 2, 2] };
if (!existsSync(new URL("node_modules/.package-lock.json", import.meta.url))) {
  execSync("npm ci --ignore-scripts --no-audit --no-fund", options);
}

const probe = ["--eval", "new (require('better-sqlite3'))(':memory:')"];
if (process.argv.includes("--sqlite") && spawnSync(process.execPath, probe, { cwd: options.cwd }).status !== 0) {
  console.error("Compiling better-sqlite3 for LangGraph's checkpointer. This happens once.");
  const nodedir = dirname(dirname(process.execPath));
  const env = { ...process.env, npm_config_build_from_source: "true", npm_config_nodedir: nodedir };
  execSync("npm rebuild better-sqlite3 --ignore-scripts=false", { ...options, env });
}
