import { posix } from "node:path";
import { expect, test } from "vitest";
import { filesUnder, read } from "./project.fixture.ts";

/** Top first. Folders in one row do not import each other. */
const layers = [
  ["cli"],
  ["server"],
  ["quality"],
  ["react"],
  ["adapters"],
  ["sources"],
  ["index.ts"],
  ["runtime"],
  ["runs"],
  ["providers", "stores", "discovery", "reporting"],
  ["core"],
];

/** Inside the core, top first. */
const coreLayers = [
  "kernel.ts",
  "dry-run.ts",
  "conversation",
  "actions",
  "pipeline",
  "checks",
  "rules",
  "provenance",
  "audit",
  "access",
  "ledger",
  "tools",
  "results",
  "scheduling",
  "model",
];
/** What the layers above may import: the kernel, and the parts that neither decide nor move a call. */
const openToAll = ["kernel.ts", "dry-run.ts", "audit/", "tools/", "results/", "scheduling/", "model/"];

const isShipped = (file) => !/\.(test|test-d|fixture|d)\.tsx?$/.test(file);
const folderOf = (file) => file.split("/")[1];
const depthOf = (file) => layers.findIndex((row) => row.includes(folderOf(file)));

function importsUnder(folder) {
  return filesUnder(folder, /\.tsx?$/)
    .filter(isShipped)
    .flatMap((file) =>
      [...read(file).matchAll(/(?:\bfrom |^import |\bimport\()"([^"]+)"/gm)].map(([, specifier]) => ({
        file,
        target: specifier.startsWith(".") ? posix.join(posix.dirname(file), specifier) : specifier,
      })),
    );
}

test("imports point downwards only", () => {
  const inside = importsUnder("src").filter(({ target }) => target.startsWith("src/"));
  expect(inside.filter(({ file }) => depthOf(file) < 0)).toEqual([]);
  expect(
    inside.filter(({ file, target }) => folderOf(file) !== folderOf(target) && depthOf(target) <= depthOf(file)),
  ).toEqual([]);
});

test("inside the core too, imports point downwards only", () => {
  const depthInCore = (file) => coreLayers.indexOf(file.split("/")[2]);
  const inside = importsUnder("src/core").filter(({ target }) => target.startsWith("src/core/"));
  expect(inside.filter(({ file, target }) => depthInCore(file) < 0 || depthInCore(target) < depthInCore(file))).toEqual(
    [],
  );
});

test("only the runtime, which wires the core together, reaches into it", () => {
  const reaching = importsUnder("src").filter(
    ({ file, target }) =>
      !/^src\/(core|runtime)\//.test(file) &&
      target.startsWith("src/core/") &&
      !openToAll.some((part) => target.startsWith(`src/core/${part}`)),
  );
  expect(reaching).toEqual([]);
});

test("only the core commits to the store", () => {
  const above = filesUnder("src", /\.ts$/).filter((file) => isShipped(file) && !/^src\/(core|stores)\//.test(file));
  expect(above.filter((file) => /store\.commit\(/i.test(read(file)))).toEqual([]);
});

test("only the demo command reaches the example", () => {
  const files = importsUnder("src").filter(({ target }) => /^(examples|console|bench|test)\//.test(target));
  expect([...new Set(files.map(({ file }) => file))]).toEqual(["src/cli/commands/demo.ts"]);
});

test("the core imports no driver, provider or framework", () => {
  const packages = importsUnder("src/core").filter(({ target }) => !/^(src\/|node:)/.test(target));
  const names = new Set(packages.map(({ target }) => /^(@[^/]+\/)?[^/]+/.exec(target)[0]));
  expect([...names].sort()).toEqual([
    "@standard-schema/spec",
    "ajv",
    "ajv-formats",
    "big.js",
    "canonicalize",
    "html-to-text",
    "lossless-json",
    "re2js",
  ]);
});

test("the console, the example and the benchmarks use the public API only", () => {
  const reaching = ["console", "examples", "bench"]
    .flatMap(importsUnder)
    .filter(({ target }) => target.startsWith("src/"));
  // These are the types that "countersign/server" exports as `wire`.
  expect(reaching.filter(({ target }) => target !== "src/server/http/wire.ts")).toEqual([]);
});
