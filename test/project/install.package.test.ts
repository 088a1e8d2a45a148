// Installs the last commit as a new user would, outside the checkout.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { extname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { beforeAll, describe, expect, test } from "vitest";
import { examplesIn, manifest, root, run, scratchFolder, tsc } from "./project.fixture.ts";

const folder = scratchFolder(tmpdir());
const clone = join(folder, "clone");
const patience = 900_000;
// npm hands its own settings down to scripts, and a user's shell has none of them.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_local)/.test(name)),
);
const npm = (args, cwd) => run("npm", [...args, "--no-audit", "--no-fund"], { cwd, env });
const needsPeer = ["./temporal", "./langchain", "./openai-agents", "./react", "./react/styles.css", "./package.json"];

const sources = {
  "npm pack": async () => {
    await npm(["ci"], clone);
    await npm(["pack"], clone);
    return join(
      clone,
      readdirSync(clone).find((name) => name.endsWith(".tgz")),
    );
  },
  "a git URL": async () => `git+${pathToFileURL(clone)}`,
};

beforeAll(() => run("git", ["clone", "--quiet", root, clone]));

describe.each(Object.entries(sources))("installed from %s", (name, source) => {
  const cwd = join(folder, name);
  const node = (...args) => run(process.execPath, args, { cwd, env });

  beforeAll(async () => {
    mkdirSync(cwd);
    writeFileSync(join(cwd, "package.json"), '{ "type": "module", "private": true }');
    await npm(["install", await source(), "zod", "@types/node@20"], cwd);
  }, patience);

  test("the README's example compiles against its types, and prints what the README says", async () => {
    const [{ code, prints }] = examplesIn("README.md");
    writeFileSync(join(cwd, "example.ts"), code);
    await tsc(["example.ts", "--strict", "--module", "nodenext", "--target", "es2023", "--types", "node"], { cwd });
    expect(await node("example.js")).toBe(prints);
  });

  test("every entry point that needs no peer loads", async () => {
    const names = Object.keys(manifest.exports).filter((subpath) => !needsPeer.includes(subpath));
    const imports = names.map((subpath) => `await import("${subpath.replace(".", "countersign")}");`);
    expect(await node("--input-type=module", "--eval", `${imports.join("")} console.log("loaded")`)).toBe("loaded\n");
  });

  test("importing it loads no server, MCP, CEL or schema code", async () => {
    writeFileSync(
      join(cwd, "spy.js"),
      'import { writeSync } from "node:fs"; export const load = (url, _, next) => (writeSync(1, url + "\\n"), next(url));',
    );
    const program =
      'import { register } from "node:module"; register("./spy.js", import.meta.url); await import("countersign");';
    const loaded = await node("--input-type=module", "--eval", program);
    expect(new Set(loaded.match(/(?<=node_modules\/)[^/]+/g))).toEqual(
      new Set(["countersign", "canonicalize", "big.js", "lossless-json"]),
    );
    // The build names each source file in a comment above its code.
    const code = loaded.match(/^file:.*/gm).map((url) => readFileSync(new URL(url), "utf8"));
    const folders = new Set(code.join("\n").match(/(?<=^\/\/ src\/)\w+(?=\/)/gm));
    expect(folders).toEqual(new Set(["core", "runtime", "runs", "discovery", "reporting"]));
  });

  test("the React entry point bundles for a browser", async () => {
    const stdin = {
      contents: 'export * from "countersign/react"; import "countersign/react/styles.css";',
      resolveDir: cwd,
    };
    const options = { stdin, bundle: true, external: ["react"], platform: "browser", outdir: cwd, write: false };
    expect((await build(options)).outputFiles.map(({ path }) => extname(path))).toEqual([".js", ".css"]);
  });

  test("the command plays the demo", async () => {
    expect(await run(join(cwd, "node_modules/.bin/countersign"), ["demo", "--terminal"], { cwd, env })).toMatch(
      /scripted/i,
    );
    expect(readdirSync(join(cwd, "node_modules/countersign/dist/console"))).toContain("index.html");
  });
});
