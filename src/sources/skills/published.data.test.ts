import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { expect, test } from "vitest";
import { redactText } from "../../core/results/redact.ts";
import { folderOf } from "./folder.fixture.ts";
import { loadSkills } from "./index.ts";
import { readWhole, turnWith } from "./runtime.fixture.ts";

const published = readFileSync(new URL("../../../../shared/data/skills/skills.jsonl", import.meta.url), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

function filesOf({ path, files }) {
  const folder = basename(path.replace(/\/SKILL\.md$/, ""));
  return Object.entries(files).map(([name, text]) => [`${folder}/${name}`, text]);
}

test("all the published skills load together", async () => {
  const { skills, problems } = await loadSkills(folderOf(Object.fromEntries(published.flatMap(filesOf))));
  expect(problems.filter(({ severity }) => severity === "error")).toEqual([]);
  expect(skills).toHaveLength(28);
});

test.each(published)("$id is served whole", async (skill) => {
  const loaded = await loadSkills(folderOf(Object.fromEntries(filesOf(skill))));
  const [{ name }] = loaded.skills;
  const turn = await turnWith(loaded);
  const { output } = await turn.call({ name: "load_skill", arguments: { name } });
  const { "SKILL.md": manifest, ...others } = skill.files;
  expect(output.instructions).toBe(manifest.replace(/^---\n.*?\n---\n/s, "").trim());
  expect(output.files).toEqual(Object.keys(others).sort());
  for (const [path, text] of Object.entries(others)) {
    // Two files hold examples that look like credentials.
    expect(await readWhole(turn, name, path), path).toBe(redactText(text));
  }
});
