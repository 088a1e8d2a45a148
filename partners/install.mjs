import { execSync } from "node:child_process";
import { existsSync } from "node:fs";
import "../scripts/setup.mjs";

/** Installs the packages of the partner suite whose script has this URL, if they are missing. */
export function installBeside(script) {
  if (existsSync(new URL("node_modules/.package-lock.json", script))) return;
  const cwd = new URL(".", script);
  execSync("npm ci --include=dev --ignore-scripts --no-audit --no-fund", { cwd, stdio: ["ignore", 2, 2] });
}
