import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { examplesIn, pages, read, root, run, scratchFolder, tsc } from "./project.fixture.ts";

const folder = scratchFolder();
// Those that need a framework or Temporal are compiled and run in partners/.
const examples = pages.flatMap(examplesIn).filter(({ tag }) => tag !== "partner");
for (const { name, code } of examples) {
  mkdirSync(join(folder, name));
  writeFileSync(join(folder, name, "example.ts"), code);
}

test("every example compiles", async () => {
  const config = {
    extends: join(root, "tsconfig.json"),
    compilerOptions: { noEmit: true, rootDir: root },
    include: [".", join(root, "src/**/*.d.ts")],
  };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify(config));
  expect(await tsc(["-p", folder])).toBe("");
});

test.each(examples.filter(({ tag }) => tag !== "no-run"))(
  "$name runs, and prints what its page says",
  async ({ name, prints }) => {
    const flags = ["--conditions=countersign-source", "--import", "tsx"];
    const output = await run(process.execPath, [...flags, "example.ts"], { cwd: join(folder, name), timeout: 120_000 });
    expect(output).toEqual(prints ?? expect.any(String));
  },
);

test.each(pages)("every link in %s leads somewhere", (page) => {
  const anchorOf = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-");
  const prose = read(page).replace(/^```.*?^```/gms, "");
  const broken = [...prose.matchAll(/\]\((?!\w+:)([^)#]*)(?:#([^)]+))?\)/g)].filter(([, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page;
    if (!existsSync(join(root, target))) return true;
    return anchor && ![...read(target).matchAll(/^#+ (.+)$/gm)].some(([, heading]) => anchorOf(heading) === anchor);
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});
