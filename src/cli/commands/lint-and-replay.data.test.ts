import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import type { Finding } from "../../quality/lint/index.ts";
import { countersign, folderOf } from "./lint-and-replay.fixture.ts";

const data = "../shared/data";

test("lint finds the credentials and risky modes in real MCP tools, and takes no search or link for a shell", () => {
  const { stdout, status } = countersign(["lint", `${data}/mcp-tools/tools.jsonl`, "--json"]);
  const report: { tools: number; findings: Finding[] } = JSON.parse(stdout);
  const flagged = (rule: string) => report.findings.filter((each) => each.rule === rule).map((each) => each.tool);
  expect([report.tools, status]).toEqual([189, 1]);
  expect(flagged("credential-argument")).toHaveLength(9);
  expect(flagged("risky-mode")).toEqual(expect.arrayContaining(["label_write", "delete_node"]));
  expect(["over-broad", "schema-invalid", "near-duplicate", "name-not-verb"].flatMap(flagged)).toEqual([]);
  expect(report.findings.length).toBeLessThan(report.tools);
});

test("replay reads tau-bench, and holds its 159 writes and 40 hand-offs", () => {
  expect(JSON.parse(countersign(["replay", `${data}/tau-bench`, "--json"]).stdout)).toMatchObject({
    conversations: 132,
    calls: 727,
    verdicts: { allowed: 528, held: 199, refused: 0 },
    badLines: 0,
  });
});

test("replay reads a log that is larger than its heap", () => {
  const runs = gunzipSync(readFileSync(`${data}/tau-bench/runs.jsonl.gz`));
  const times = Math.ceil((128 << 20) / runs.length);
  const path = folderOf({ "runs.jsonl": Buffer.concat(Array(times).fill(runs)) });
  const words = ["replay", path("runs.jsonl"), "--tools", `${data}/tau-bench/tools.json`, "--json"];
  expect(JSON.parse(countersign(words, ["--max-old-space-size=64"]).stdout).calls).toBe(727 * times);
});
