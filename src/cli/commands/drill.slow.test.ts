import { expect, test } from "vitest";
import { bankModule, countersign, scratch } from "../../quality/testing/scratch.fixture.ts";

test("without the explicit flag, the module is not even loaded", async () => {
  const { code, stdout, stderr } = await countersign("drill", scratch()("setup.mjs", 'console.log("loaded");'));
  expect([code, stdout]).toEqual([1, ""]);
  expect(stderr).toContain("--run-real-changes");
});

test("a sound tool passes all eight", async () => {
  const { code, stdout } = await countersign("drill", bankModule, "--run-real-changes", "--tool", "pay_invoice");
  expect(stdout).toContain("PASSED: 8 passed, 0 failed");
  expect(code).toBe(0);
});

test("a flawed tool fails, with what to add", async () => {
  const source = `import { bankSetup } from ${JSON.stringify(bankModule)};
    export default bankSetup(() => ({ pay: { idempotent: false } }));`;
  const only = ["--tool", "pay_invoice", "--drill", "crash-after-dispatch", "--json"];
  const { code, stdout } = await countersign("drill", scratch()("setup.ts", source), "--run-real-changes", ...only);
  expect(JSON.parse(stdout).results).toMatchObject([
    { status: "failed", advice: expect.stringContaining("reconcile") },
  ]);
  expect(code).toBe(1);
});
