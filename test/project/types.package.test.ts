import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { filesUnder, root, scratchFolder, tsc } from "./project.fixture.ts";

const folder = scratchFolder();

test("the type tests hold", async () => {
  const files = filesUnder("src", /\.(test-d|d)\.ts$/).map((file) => join(root, file));
  const config = {
    extends: join(root, "tsconfig.json"),
    compilerOptions: { noEmit: true, rootDir: root },
    files,
    include: [],
  };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify(config));
  expect(await tsc(["-p", folder])).toBe("");
});
