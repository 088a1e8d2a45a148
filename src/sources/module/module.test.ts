import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../mcp/seats.fixture.ts";
import { loadModule, moduleTools } from "./index.ts";

function saved(text) {
  const file = join(scratchFolder(), "我的 tools.ts");
  writeFileSync(file, text);
  return file;
}

test("each exported tool is found once, in a file with a byte-order mark and CRLF", async () => {
  const lines = [
    '\ufeffimport { defineTool } from "countersign";',
    'import { z } from "zod";',
    'const named = (name: string) => defineTool({ name, description: name, effect: "read", input: z.object({}), execute: () => 1 });',
    'export const a = named("a");',
    'export const list = [a, named("b"), "not a tool"];',
    'export default { tools: [named("c")] };',
  ];
  expect((await moduleTools(saved(lines.join("\r\n")))).map(({ name }) => name).sort()).toEqual(["a", "b", "c"]);
});

test("a lone file can import the package's subpaths", async () => {
  const { loadSkills } = await loadModule(saved('export { loadSkills } from "countersign/skills";'));
  expect((await loadSkills(scratchFolder())).tools).toEqual([]);
});

test.each([
  ["export const a = 1;", /tools\.ts exports no tools/],
  ["export const = 1;", /Could not load .*tools\.ts/],
  ['throw new Error("no database");', /Could not load .*no database/],
])("%j is an error that names the file", async (text, message) => {
  await expect(moduleTools(saved(text))).rejects.toThrow(message);
});
