import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { checkPeer } from "./peers.ts";

function checkingBeside(version) {
  const folder = mkdtempSync(join(tmpdir(), "peers-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  mkdirSync(join(folder, "node_modules/ai"), { recursive: true });
  if (version) writeFileSync(join(folder, "node_modules/ai/package.json"), JSON.stringify({ version }));
  return () => checkPeer("governed()", "ai", join(folder, "node_modules/countersign/dist/peers.js"));
}

test.each(["6.0.12", "7.0.187"])("an adapter beside version %s names the version that it needs", (version) => {
  expect(checkingBeside(version)).toThrow(`governed() needs ai 7.1.5 or later, and ${version} is installed`);
});

test.each(["7.1.5", "7.10.0", "10.0.0", undefined])("version %s passes", (version) => {
  expect(checkingBeside(version)).not.toThrow();
});

test("no peer can block an installation", () => {
  const manifest = JSON.parse(readFileSync(new URL("../../../package.json", import.meta.url), "utf8"));
  for (const [name, range] of Object.entries(manifest.peerDependencies)) {
    expect([name, range, manifest.peerDependenciesMeta[name]]).toEqual([name, "*", { optional: true }]);
  }
});
