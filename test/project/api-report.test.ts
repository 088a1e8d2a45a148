// After a deliberate addition, write the report again with `npm run api-report`. Nothing released may leave it.
import { join } from "node:path";
import { Command } from "commander";
import { expect, test } from "vitest";
import { started } from "../../src/runtime/harness.fixture.ts";
import { configJsonSchema } from "../../src/server/config/settings.ts";
import { createHandler } from "../../src/server/index.ts";
import { closureOf, exportsOf } from "./declarations.fixture.ts";
import { filesUnder, manifest, root, scratchFolder, tsc } from "./project.fixture.ts";

const folder = scratchFolder();

async function library() {
  await tsc(["-p", "tsconfig.json", "--emitDeclarationOnly", "--outDir", join(folder, "dist")]);
  const seen = new Set();
  return Object.entries(manifest.exports).flatMap(([subpath, { types }]) => {
    if (!types) return [];
    const exported = exportsOf(join(folder, types));
    const names = exported.map(([name]) => `export ${name}`).sort();
    const declarations = closureOf(
      exported.map(([, declaration]) => declaration),
      seen,
    );
    return [`\n## ${subpath.replace(".", "countersign")}\n`, ...names, "", ...declarations];
  });
}

async function commands() {
  const program = new Command("countersign");
  for (const file of filesUnder("src/cli/commands", /\/[a-z]+\.ts$/))
    (await import(join(root, file))).register(program);
  const linesOf = (command, path) => {
    const words = [
      ...command.registeredArguments.map((each) => `<${each.name()}>`),
      ...command.options.map(({ flags }) => `[${flags}]`),
    ];
    const below = command.commands.flatMap((each) => linesOf(each, `${path} ${each.name()}`));
    return below.length > 0 ? below : [[path, ...words].join(" ")];
  };
  return linesOf(program, "countersign");
}

function keysOf(schema, path) {
  const below = Object.entries(schema.properties ?? {}).map(([name, field]) => [
    field,
    path ? `${path}.${name}` : name,
  ]);
  if (typeof schema.additionalProperties === "object") below.push([schema.additionalProperties, `${path}.*`]);
  if (schema.items) below.push([schema.items, `${path}[]`]);
  const branches = [...(schema.anyOf ?? []), ...(schema.oneOf ?? []), ...(schema.allOf ?? [])];
  return [
    ...below.flatMap(([field, at]) => [at, ...keysOf(field, at)]),
    ...branches.flatMap((branch) => keysOf(branch, path)),
  ];
}

async function routes() {
  const handler = createHandler({ runtime: (await started({})).runtime, anonymous: "alice" });
  const { paths } = await (await handler.fetch(new Request("http://localhost/api/openapi.json"))).json();
  return Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
  );
}

test("the public API is as the checked-in report has it", { timeout: 300_000 }, async () => {
  const report = [
    "# The public API: what every later release must keep working",
    ...(await library()),
    "\n## Commands\n",
    ...(await commands()),
    "\n## Config keys\n",
    ...[...new Set(keysOf(configJsonSchema(), ""))].sort(),
    "\n## Routes\n",
    ...(await routes()).sort(),
  ];
  await expect(`${report.join("\n")}\n`).toMatchFileSnapshot(join(root, "api-report.txt"));
});
