// Compiles the package and the console into dist/.
import { execFileSync } from "node:child_process";
import { chmodSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));
process.chdir(root);

function run(script, ...args) {
  // Standard output is kept clear for `npm pack --json` and `npm run --silent`.
  execFileSync(process.execPath, [script, ...args], { stdio: ["ignore", 2, 2] });
}

const exported = Object.values(JSON.parse(readFileSync("package.json", "utf8")).exports);
// These are loaded by their paths.
const commands = readdirSync("src/cli/commands").filter((name) => /^[a-z]+\.ts$/.test(name));
const entryPoints = [
  ...exported.flatMap((files) => files["countersign-source"] ?? []),
  ...commands.map((name) => `src/cli/commands/${name}`),
  "src/cli/main.ts",
  "src/runs/temporal/workflow.ts",
];

rmSync("dist", { recursive: true, force: true });
run("node_modules/typescript/bin/tsc", "-p", "tsconfig.json", "--emitDeclarationOnly");
// Node.js takes longer to find and link hundreds of small modules than to run them.
await build({
  absWorkingDir: root,
  entryPoints,
  outdir: "dist",
  outbase: ".",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  packages: "external",
  format: "esm",
  platform: "node",
  target: "node20.19",
  charset: "utf8",
  logLevel: "warning",
});
run("node_modules/vite/bin/vite.js", "build", "--config", "console/vite.config.ts", "--logLevel", "warn");
chmodSync("dist/src/cli/main.js", 0o755);
