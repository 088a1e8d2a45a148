import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { folderOf, skillText } from "./folder.fixture.ts";
import { loadSkills } from "./index.ts";

const quietly = { onProblem: () => {} };
const fares = "Fares: city and airport";

describe("a skill file as people save it", () => {
  const clean = skillText("taxi", `"${fares}"`, "Line one.\n---\nLine two.");
  test.each([
    ["clean", clean],
    ["with a byte-order mark", `\ufeff${clean}`],
    ["with CRLF", clean.replaceAll("\n", "\r\n")],
    ["with blank lines first", `\n\n${clean}`],
    ["with an unquoted colon", clean.replaceAll('"', "")],
    ["with all of those", `\ufeff${clean.replaceAll('"', "").replaceAll("\n", "\r\n")}`],
    ["with a folded description", clean.replace(`"${fares}"`, ">\n  Fares: city\n  and airport")],
    ["with a wrapped, unquoted description", clean.replace(`"${fares}"`, "Fares: city\n  and airport")],
    ["with keys of other products", clean.replace("name:", "argument-hint: [city] [fare]\nmetadata:\n  a: 1\nname:")],
  ])("%s loads whole", async (_, text) => {
    const { skills, problems, tools } = await loadSkills(folderOf({ "taxi/SKILL.md": text }));
    expect(problems).toEqual([]);
    expect(skills).toMatchObject([{ name: "taxi", description: fares }]);
    expect(await tools[0].execute({ input: { name: "taxi" } })).toMatchObject({
      instructions: "Line one.\n---\nLine two.",
    });
  });
});

test.each([
  ["no header", "# Title\n", 1, /must begin/],
  ["full-width colons", "---\nname：bad\ndescription：差旅\n---\n", 2, /full-width colon/],
  ["an open header", "\n---\nname: bad\n", 2, /never closed/],
  ["bad YAML", "---\nname: bad\ndescription: fine\nname: again\n---\n", 4, /not valid YAML/],
  ["a no-break space", "---\nname: bad\ndescription:\u00a0Fares.\n---\n", 3, /unusual space/],
  ["no description", "---\nname: bad\n---\n", 1, /needs a `description`/],
  ["UTF-16", Buffer.from(`\ufeff${skillText("bad")}`, "utf16le"), 1, /UTF-8/],
  ["too many bytes", skillText("bad", "Big.", "x".repeat(300_000)), 1, /the limit is 262144/],
])("a skill with %s is reported by file and line, and the others load", async (_, text, line, message) => {
  const root = folderOf({ "bad/SKILL.md": text, "good/SKILL.md": skillText("good") });
  const { skills, problems } = await loadSkills(root, quietly);
  expect(skills.map(({ name }) => name)).toEqual(["good"]);
  expect(problems).toEqual([
    { severity: "error", file: join(root, "bad/SKILL.md"), line, message: expect.stringMatching(message) },
  ]);
});

test("a fault in a name warns, and a name taken twice keeps the first", async () => {
  const root = folderOf({ "a/SKILL.md": skillText("报销"), "b/SKILL.md": skillText("报销") });
  const { skills, problems } = await loadSkills(root, quietly);
  expect(skills).toMatchObject([{ name: "报销", file: join(root, "a/SKILL.md") }]);
  expect(problems.map(({ severity }) => severity)).toEqual(["warning", "warning", "error"]);
});

test("finds nested and linked skills once each, and skips hidden folders", async () => {
  const elsewhere = folderOf({ "SKILL.md": skillText("linked") });
  const root = folderOf({ "team/deep/SKILL.md": skillText("deep"), ".git/old/SKILL.md": skillText("old") });
  symlinkSync(elsewhere, join(root, "linked"));
  symlinkSync(root, join(root, "team/loop"));
  expect((await loadSkills(root)).skills.map(({ name }) => name)).toEqual(["linked", "deep"]);
});

test("the prompt holds names and descriptions, and no skill's text", async () => {
  const { instructions } = await loadSkills(folderOf({ "taxi/SKILL.md": skillText("taxi", "Fares.", "Step one.") }));
  expect(instructions).toContain("- taxi: Fares.");
  expect(instructions).not.toContain("Step one");
});

test("an empty folder adds nothing, and a missing one throws", async () => {
  const root = folderOf({});
  expect(await loadSkills(root)).toMatchObject({ tools: [], instructions: "" });
  await expect(loadSkills(join(root, "absent"))).rejects.toThrow(/absent cannot be read \(ENOENT\)/);
});
