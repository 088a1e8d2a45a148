// Installs the checkout's packages, the reference servers and the conformance suite, if they are missing.
import { execSync } from "node:child_process";
import { existsSync } from "node:fs";
import "../../scripts/setup.mjs";

if (!existsSync(new URL("node_modules/.package-lock.json", import.meta.url))) {
  const cwd = new URL(".", import.meta.url);
  execSync("npm ci --include=dev --ignore-scripts --no-audit --no-fund", { cwd, stdio: ["ignore", 2, 2] });
}
