import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { main } from "../server/command-line.fixture.ts";
import { scratchFolder } from "../sources/mcp/seats.fixture.ts";

test("beside a server's config, a command does not fall back on the editor's store", () => {
  const cwd = scratchFolder();
  writeFileSync(join(cwd, "countersign.yaml"), "store: countersign.db\n");
  const env = { ...process.env, HOME: cwd, COUNTERSIGN_STORE: undefined };
  const run = (...words) => spawnSync(process.execPath, [...main, ...words], { cwd, env, encoding: "utf8" }).stderr;
  expect(run("pauses")).toContain("say which store you mean");
  expect(run("pauses", "--store", "countersign.db")).toContain("There is no store at countersign.db");
});
