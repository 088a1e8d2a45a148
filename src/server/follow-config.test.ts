import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { readConfig } from "./config/file.ts";
import { followConfig } from "./follow-config.ts";
import { jsonLog } from "./http/log.ts";
import { patiently, writeConfig } from "./serve.fixture.ts";

test("a saved, replaced or signalled config is reloaded, and a bad one is logged with its place", async () => {
  const file = writeConfig({ sources: { own: { module: "own.ts" } }, approvalTtlMs: 1 }, { "own.ts": "" });
  const [logs, loaded, good] = [[], [], readFileSync(file, "utf8")];
  const server = await followConfig(file, jsonLog({ write: (line) => logs.push(JSON.parse(line)) }), {
    read: () => readConfig(file),
    start: async () => ({
      reload: async ({ settings }) => void loaded.push(settings.approvalTtlMs),
      close: async () => {},
    }),
  });
  onTestFinished(server.close);
  const hasLoaded = (...all) => vi.waitFor(() => expect(loaded).toEqual(all), patiently);

  writeFileSync(file, good.replace("approvalTtlMs", "approvalTlMs"));
  await vi.waitFor(() => expect(logs[0].cause).toMatch(/yaml:4: .*Did you mean "approvalTtlMs"/), patiently);
  writeFileSync(`${file}.new`, good.replace(": 1", ": 2"));
  renameSync(`${file}.new`, file);
  await hasLoaded(2);
  writeFileSync(join(dirname(file), "own.ts"), "// changed");
  await hasLoaded(2, 2);
  process.emit("SIGHUP");
  await hasLoaded(2, 2, 2);
  expect(logs).toHaveLength(1);
});
