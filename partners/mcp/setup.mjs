// Installs the checkout's packages, the reference servers and the conformance suite, if they are missing.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { installBeside } from "../install.mjs";

installBeside(import.meta.url);

// The git server is written in Python.
if (!existsSync(new URL(".venv/bin/mcp-server-git", import.meta.url))) {
  const options = { cwd: new URL(".", import.meta.url), stdio: ["ignore", 2, 2] };
  execFileSync("python3", ["-m", "venv", ".venv"], options);
  execFileSync(".venv/bin/pip", ["install", "--quiet", "--requirement", "requirements.txt"], options);
}
