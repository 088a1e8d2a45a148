import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { serveConfig } from "../../src/server/serve.fixture.ts";
import { scratchFolder } from "../../src/sources/mcp/seats.fixture.ts";
import { conformanceUpstream } from "./conformance-upstream.fixture.ts";

const suite = fileURLToPath(new URL("node_modules/@modelcontextprotocol/conformance", import.meta.url));

test.each([
  ["2026-07-28", 37],
  ["2025-11-25", 30],
])("the conformance suite for %s passes all %i scenarios through the gateway", async (revision, total) => {
  expect(
    Number.parseInt(process.versions.node, 10),
    "The conformance suite needs Node.js 22 or later.",
  ).toBeGreaterThanOrEqual(22);
  const { url } = await conformanceUpstream();
  const relay = ["elicitation", "sampling", "roots", "logging"];
  const gateway = await serveConfig({ auth: {}, sources: { fixture: { url, trustAnnotations: true, relay } } });

  const results = scratchFolder();
  const args = ["server", "--url", `${gateway.url}/mcp`, "--requirements", revision, "--output-dir", results];
  const exit = await new Promise((resolve) =>
    execFile(process.execPath, [join(suite, "dist/index.js"), ...args], { cwd: results }, resolve),
  );

  const scenarios = parse(readFileSync(join(suite, "requirements", `${revision}.yaml`), "utf8")).server;
  const faults = scenarios.flatMap((scenario) => {
    const folder = readdirSync(results).find((name) => new RegExp(`^server-${scenario}-\\d{4}-`).test(name));
    const checks = JSON.parse(readFileSync(join(results, folder, "checks.json"), "utf8"));
    expect(checks.length, scenario).toBeGreaterThan(0);
    return checks
      .filter(({ status }) => status === "FAILURE" || status === "WARNING")
      .map(({ id, errorMessage }) => `${scenario} ${id}: ${errorMessage}`);
  });
  expect(faults).toEqual([]);
  expect([scenarios.length, exit]).toEqual([total, null]);
});
