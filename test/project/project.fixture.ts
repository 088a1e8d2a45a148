import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { afterAll } from "vitest";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
export const pages = ["README.md", "README.zh-CN.md", "CONTRIBUTING.md", "SECURITY.md", ...filesUnder("docs", /\.md$/)];

export function read(path) {
  return readFileSync(join(root, path), "utf8");
}

/** Relative to the checkout, with forward slashes. */
export function filesUnder(folder, pattern) {
  const names = readdirSync(join(root, folder), { recursive: true }).map(
    (name) => `${folder}/${name.replaceAll("\\", "/")}`,
  );
  return names.filter((name) => pattern.test(name)).sort();
}

/** A folder that is removed after the file's tests. Inside the checkout, `countersign` names the package itself. */
export function scratchFolder(parent = join(root, ".cache")) {
  mkdirSync(parent, { recursive: true });
  const folder = mkdtempSync(join(parent, "countersign-"));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Standard output. A failure shows all that the program printed. */
export async function run(command, args, options) {
  try {
    return (await promisify(execFile)(command, args, { cwd: root, maxBuffer: 2 ** 26, ...options })).stdout;
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout}`);
  }
}

export function tsc(args, options) {
  return run(process.execPath, [join(root, "node_modules/typescript/bin/tsc"), ...args], options);
}

/** A page's TypeScript blocks, each with the `text` block that directly follows it, if one does. */
export function examplesIn(page) {
  const blocks = read(page).matchAll(/^```ts( [\w-]+)?\n(.*?)^```\n(?:\n```text\n(.*?)^```)?/gms);
  return [...blocks].map(([, tag, code, prints], index) => {
    const name = `${page.replace(/\W+/g, "-")}-${index + 1}`;
    return { name, tag: tag?.trim(), code, prints };
  });
}
