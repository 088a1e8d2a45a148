import { writeFileSync } from "node:fs";
import { test } from "vitest";
import { scratchPaths } from "../../src/stores/sqlite/files.fixture.ts";
import { finishMidWork, midWorkSamples } from "./finish.fixture.ts";

const newPath = scratchPaths();

test.each(midWorkSamples("sqlite"))("%s, left in mid-work, opens and finishes", async (_name, content, payments) => {
  const path = newPath();
  writeFileSync(path, content);
  await finishMidWork(path, payments);
});
