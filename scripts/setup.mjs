// Lets `npm start` and `npm test` work straight after a clone.
import { execSync } from "node:child_process";
import { existsSync } from "node:fs";

if (!existsSync(new URL("../node_modules/.package-lock.json", import.meta.url))) {
  const cwd = new URL("..", import.meta.url);
  execSync("npm ci --include=dev --ignore-scripts --no-audit --no-fund", { cwd, stdio: ["ignore", 2, 2] });
}
if (process.argv.includes("--build")) await import("./build.mjs");
