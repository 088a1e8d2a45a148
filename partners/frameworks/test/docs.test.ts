import assert from "node:assert/strict";
import { execFile, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { resultsIn, scriptedProvider } from "../../../bench/faults/provider.ts";
import { call, reply } from "./stage.ts";

const partners = join(import.meta.dirname, "..");
const folder = join(partners, ".cache/docs");
const manual = readFileSync(join(partners, "../../docs/frameworks.md"), "utf8");
const [setup, ...examples] = [...manual.matchAll(/^```ts partner\n(.*?)^```/gms)].map(([, code]) => code);
rmSync(folder, { recursive: true, force: true });
mkdirSync(folder, { recursive: true });
writeFileSync(join(folder, "setup.ts"), setup);
for (const [position, code] of examples.entries()) writeFileSync(join(folder, `${position}.ts`), code);
const [route, page] = readFileSync(join(partners, "../../docs/chat-page.md"), "utf8").matchAll(
  /^```tsx? partner\n(.*?)^```/gms,
);
writeFileSync(join(folder, "route.ts"), route[1]);
writeFileSync(join(folder, "page.tsx"), page[1]);

test("the adapters, the benchmark and the manual's examples fit the frameworks' own types", () => {
  const compiler = join(partners, "../../node_modules/typescript/bin/tsc");
  const { status, stdout } = spawnSync(process.execPath, [compiler, "-p", partners], { encoding: "utf8" });
  assert.deepEqual([stdout, status], ["", 0]);
});

for (const [position, code] of examples.entries()) {
  test(`the manual's example ${position + 1} runs`, async (t) => {
    const provider = await scriptedProvider([reply(call("refund", { order: "7" }))]);
    const cwd = mkdtempSync(join(tmpdir(), "countersign-docs-"));
    t.after(() => {
      provider.close();
      rmSync(cwd, { recursive: true });
    });
    const env = { OPENAI_BASE_URL: provider.url, OPENAI_API_KEY: "dummy" };
    const program = ["--import", join(partners, "resolve.mjs"), join(folder, `${position}.ts`)];
    const { stdout } = await promisify(execFile)(process.execPath, program, { cwd, env });
    assert.equal(stdout, code.includes("./setup.ts") ? "Refunded 7\n" : "");
    if (code.includes("governed(")) assert.match(resultsIn(provider.requests[1])[0], /succeeded/);
  });
}
