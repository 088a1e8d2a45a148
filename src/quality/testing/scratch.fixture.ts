import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";

export const bankModule = fileURLToPath(new URL("bank.fixture.ts", import.meta.url));

/** A folder that goes when the test ends. Gives a function that names a file in it, and writes it if given content. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "countersign-quality-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return (name, content) => {
    if (content !== undefined) writeFileSync(join(folder, name), content);
    return join(folder, name);
  };
}

/** Runs the command in a process of its own, from the package's root. */
export function countersign(...args) {
  const source = ["--conditions=countersign-source", "--import", "tsx", "src/cli/main.ts"];
  const cwd = fileURLToPath(new URL("../../..", import.meta.url));
  return new Promise((resolve) => {
    const options = { cwd, env: { ...process.env, OPENAI_API_KEY: "dummy" } };
    execFile(process.execPath, [...source, ...args], options, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    );
  });
}
