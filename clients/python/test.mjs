// Lints, type-checks and tests the Python package, in a virtual environment of its own. Arguments go to pytest.
// PYTHON names the interpreter, which must be 3.10 or later.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const folder = fileURLToPath(new URL(".", import.meta.url));
process.chdir(folder);
// The tests start many interpreters, and each would compile LangChain and the SDKs again.
delete process.env.PYTHONDONTWRITEBYTECODE;

const interpreter = process.env.PYTHON ?? "python3";
const run = (command, ...args) => execFileSync(command, args, { stdio: "inherit" });
const python = (...args) => run(".venv/bin/python", "-m", ...args);

const stamp = ".venv/installed";
const wanted = `${interpreter}\n${readFileSync("requirements.txt", "utf8")}`;
if (!existsSync(stamp) || readFileSync(stamp, "utf8") !== wanted) {
  run(interpreter, "-m", "venv", "--clear", ".venv");
  python("pip", "install", "--quiet", "--no-compile", "--no-deps", "--requirement", "requirements.txt");
  writeFileSync(stamp, wanted);
}

python("ruff", "check");
python("ruff", "format", "--check");
python("mypy");
await import("../../scripts/build.mjs");
process.chdir(folder);
python("pytest", "--quiet", ...process.argv.slice(2));
