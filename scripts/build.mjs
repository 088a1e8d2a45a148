// Compiles the package and the console into dist/.
import { execFileSync } from "node:child_process";
import { chmodSync, copyFileSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
process.chdir(root);

function run(script, ...args) {
  // Standard output is kept clear for `npm pack --json` and `npm run --silent`.
  execFileSync(process.execPath, [script, ...args], { stdio: ["ignore", 2, 2] });
}

rmSync("dist", { recursive: true, force: true });
run("node_modules/typescript/bin/tsc", "-p", "tsconfig.json");
run("node_modules/vite/bin/vite.js", "build", "--config", "console/vite.config.ts", "--logLevel", "warn");
copyFileSync("src/react/styles.css", "dist/src/react/styles.css");
chmodSync("dist/src/cli/main.js", 0o755);
