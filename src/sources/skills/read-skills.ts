import { readdir, realpath } from "node:fs/promises";
import { basename, join } from "node:path";
import { readFrontMatter, SkillFault } from "./front-matter.ts";
import { isHidden, readInside } from "./skill-files.ts";

export interface Skill {
  name: string;
  /** On one line. */
  description: string;
  /** Its SKILL.md. */
  file: string;
}

export interface StoredSkill extends Skill {
  /** The real path of its folder. */
  root: string;
  body: string;
}

export interface SkillProblem {
  /** After an error the skill is left out. After a warning it loads. */
  severity: "error" | "warning";
  file: string;
  line: number;
  message: string;
}

export const mostSkillBytes = 256 * 1024;
const deepestSkill = 5;
const longestName = 64;
const longestDescription = 1024;

/** Reads every skill under the folders. Of two with one name, the first is kept. */
export async function readSkills(
  folders: readonly string[],
): Promise<{ skills: Map<string, StoredSkill>; problems: SkillProblem[] }> {
  const skills = new Map<string, StoredSkill>();
  const problems: SkillProblem[] = [];
  const visited = new Set<string>();

  async function visit(folder: string, depth: number): Promise<void> {
    const root = await realpath(folder);
    if (visited.has(root)) return;
    visited.add(root);
    const entries = await readdir(root, { withFileTypes: true });
    entries.sort((left, right) => (left.name < right.name ? -1 : 1));

    const manifest = entries.find(({ name }) => name.toLowerCase() === "skill.md");
    if (manifest) return add(root, join(folder, manifest.name));
    for (const entry of entries) {
      if (entry.isFile() || isHidden(entry.name) || depth === deepestSkill) continue;
      const child = join(folder, entry.name);
      await visit(child, depth + 1).catch(({ code }: NodeJS.ErrnoException) => {
        const message = `The folder cannot be read (${code}).`;
        if (code !== "ENOTDIR") problems.push({ severity: "error", file: child, line: 1, message });
      });
    }
  }

  async function add(root: string, file: string): Promise<void> {
    const warn = (line: number, message: string): void =>
      void problems.push({ severity: "warning", file, line, message });
    try {
      const skill = await readSkill(root, file, warn);
      const earlier = skills.get(skill.name);
      if (earlier) throw new SkillFault(1, `The name "${skill.name}" is already taken by ${earlier.file}.`);
      skills.set(skill.name, skill);
    } catch (error) {
      const line = error instanceof SkillFault ? error.line : 1;
      problems.push({ severity: "error", file, line, message: (error as Error).message });
    }
  }

  for (const folder of folders) await visit(folder, 0);
  return { skills, problems };
}

async function readSkill(
  root: string,
  file: string,
  warn: (line: number, message: string) => void,
): Promise<StoredSkill> {
  const { fields, body } = readFrontMatter(await readInside(root, basename(file), mostSkillBytes));
  const description = fields.get("description");
  if (!description?.text) {
    throw new SkillFault(description?.line ?? 1, "The header needs a `description`: text that says when to use it.");
  }
  if (description.comment) warn(description.line, "YAML reads the text after ` #` as a comment. Quote it to keep it.");
  if (description.text.length > longestDescription) {
    warn(description.line, `The description is cut to ${longestDescription} characters.`);
  }

  const folderName = basename(join(file, "..")).replace(/^\.+$/, basename(root));
  const named = fields.get("name");
  const name = oneLine(named?.text || folderName, longestName);
  if (!named?.text) warn(named?.line ?? 1, `The header has no \`name\`, so the folder's is used: "${name}".`);
  else if (name !== named.text || !/^[a-z0-9]+(-[a-z0-9]+)*$/.test(name)) {
    warn(named.line, `A name should be at most ${longestName} of a-z, 0-9 and single hyphens. It loads as "${name}".`);
  } else if (name !== folderName) warn(named.line, `The name "${name}" differs from its folder's, "${folderName}".`);

  return { name, description: oneLine(description.text, longestDescription), file, root, body };
}

function oneLine(text: string, mostCharacters: number): string {
  return [...text.replace(/\s+/g, " ")].slice(0, mostCharacters).join("");
}
