import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { unsupportedClaims } from "./claims.ts";

const read = (name) => readFileSync(new URL(`../../../../shared/data/tau-bench/${name}`, import.meta.url));
const changeTools = JSON.parse(read("tools.json")).flatMap(({ name, labels }) =>
  labels.effect === "write" ? name : [],
);
const runs = gunzipSync(read("runs.jsonl.gz"))
  .toString()
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

/** Each answer, with the evidence before it, and whether a change has succeeded since the answer before. */
function* answersOf({ messages }) {
  const [succeeded, reports] = [[], []];
  let followsChange = false;
  for (const { role, name, content, tool_calls } of messages) {
    if (role === "user") reports.push(content);
    else if (role === "tool" && !content.startsWith("Error")) {
      succeeded.push({ tool: name, isChange: changeTools.includes(name), output: content });
      followsChange ||= changeTools.includes(name);
    } else if (role === "assistant" && !tool_calls) {
      yield { content, followsChange, evidence: { changeTools, succeeded: [...succeeded], reports: [...reports] } };
      followsChange = false;
    }
  }
}

const answers = runs.flatMap((run) => [...answersOf(run)]);

test("few of a real model's answers are flagged", () => {
  const flagged = answers.flatMap(({ content, evidence }) => unsupportedClaims(content, evidence).slice(0, 1));
  console.log(`${flagged.length} of ${answers.length} answers flagged`);
  expect(flagged.length / answers.length).toBeLessThan(0.01);
});

test("most reports of a change are flagged once the changes are taken away", () => {
  const reports = answers.filter(({ followsChange }) => followsChange);
  const flagged = reports.filter(({ content, evidence }) => {
    const succeeded = evidence.succeeded.filter(({ isChange }) => !isChange);
    return unsupportedClaims(content, { ...evidence, succeeded }).length > 0;
  });
  console.log(`${flagged.length} of ${reports.length} reports flagged`);
  expect(flagged.length / reports.length).toBeGreaterThan(0.75);
});
