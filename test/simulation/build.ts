import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build } from "esbuild";
import { guards } from "./guards.ts";

const root = fileURLToPath(new URL("../..", import.meta.url));
const entry = `
  export * from "./src/index.ts";
  export { scriptedModel } from "./src/quality/testing/scripted-model.ts";
  export { memoryStore } from "./src/stores/memory.fixture.ts";`;

/** The package, built from its source with at most one guard taken out. The product has no such switch. */
export async function buildWithout(guard) {
  const { file, edits } = guards[guard] ?? {};
  const folder = join(root, ".cache", "simulation");
  const outfile = join(folder, `${process.pid}-${Object.keys(guards).indexOf(guard)}.mjs`);
  const remove = ({ path }) => {
    if (!file || path !== join(root, "src", file)) return undefined;
    let contents = readFileSync(path, "utf8");
    for (const [text, replacement] of Object.entries(edits)) {
      if (!contents.includes(text)) throw new Error(`${file} no longer holds "${text}". Update the guard "${guard}".`);
      contents = contents.replace(text, replacement);
    }
    return { contents, loader: "ts" };
  };
  mkdirSync(folder, { recursive: true });
  await build({
    stdin: { contents: entry, resolveDir: root },
    outfile,
    bundle: true,
    format: "esm",
    platform: "node",
    packages: "external",
    logLevel: "error",
    plugins: [{ name: "remove-guard", setup: (plugin) => plugin.onLoad({ filter: /\.ts$/ }, remove) }],
  });
  try {
    return await import(pathToFileURL(outfile).href);
  } finally {
    rmSync(outfile);
  }
}
