import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";

/** Writes the files into a temporary folder that goes when the test ends. */
export function folderOf(files) {
  const root = mkdtempSync(join(tmpdir(), "countersign-skills-"));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
  return root;
}

export function skillText(name, description = `About ${name}.`, body = `Do ${name}.`) {
  return `---\nname: ${name}\ndescription: ${description}\n---\n\n${body}\n`;
}
