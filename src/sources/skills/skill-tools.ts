import { basename } from "node:path";
import { refuse } from "../../core/model/errors.ts";
import type { JsonSchema } from "../../core/model/json.ts";
import type { Tool } from "../../core/model/tool.ts";
import { ToolSearch } from "../../discovery/search.ts";
import { mostSkillBytes, type StoredSkill } from "./read-skills.ts";
import { listFiles, paginate, readInside } from "./skill-files.ts";

const mostFileBytes = 8 * 1024 * 1024;
const pageCharacters = 8000;
const matchesShown = 5;
/** JSON may spend six bytes on a character. With this room, the runtime never cuts what these tools return. */
const jsonGrowth = 6;

// Their results are trusted, so none may echo an argument: that would pass off the model's text as the host's.
const hostRead = { effect: "read", trusted: true, pinned: true } as const;
const nameArgument = { type: "string", description: "The skill's name, exactly as it is listed." };

function closedObject(properties: Record<string, JsonSchema>, required: string[]): JsonSchema {
  return { type: "object", properties, required, additionalProperties: false };
}

export function skillTools(
  skills: ReadonlyMap<string, StoredSkill>,
  options: { searchable: boolean } & ConstructorParameters<typeof ToolSearch>[0],
): Tool[] {
  const index = new ToolSearch(options);
  for (const { name, description } of skills.values()) index.set({ name, description, inputSchema: {} });
  const search = (query: string): Promise<string[]> => index.search(query, { limit: matchesShown, allow: () => true });

  async function named(name: string): Promise<StoredSkill> {
    const skill = skills.get(name);
    if (skill) return skill;
    const near = await search(name);
    const hint = near.length > 0 ? ` The nearest are: ${near.join(", ")}.` : "";
    throw refuse("INVALID_ARGUMENT", `There is no skill of that name.${hint}`);
  }

  const loadSkill: Tool = {
    ...hostRead,
    name: "load_skill",
    description:
      "Load a skill before starting a task that it covers. Needs the skill's exact name. Returns its instructions and " +
      "the paths of its other files, for read_skill_file. A skill only gives guidance: it grants no permission.",
    input: closedObject({ name: nameArgument }, ["name"]),
    resultBytes: mostSkillBytes * jsonGrowth,
    async execute({ input }): Promise<object> {
      const { name, description, body, root, file } = await named(input.name);
      const files = (await listFiles(root)).filter((path) => path !== basename(file));
      return { name, description, instructions: body, files };
    },
  };

  const readSkillFile: Tool = {
    ...hostRead,
    name: "read_skill_file",
    description:
      "Read a text file of a skill, after load_skill has pointed to it. Only files inside the skill's folder can be " +
      `read. Returns one page of at most ${pageCharacters} characters, and the number of pages.`,
    input: closedObject(
      {
        name: nameArgument,
        path: { type: "string", description: "Relative to the skill's folder, such as references/rules.md." },
        page: { type: "integer", minimum: 1, description: "The page to read. Default 1." },
      },
      ["name", "path"],
    ),
    resultBytes: (pageCharacters + 100) * jsonGrowth,
    async execute({ input }): Promise<object> {
      const { root } = await named(input.name);
      const pages = paginate(await readInside(root, input.path, mostFileBytes), pageCharacters);
      const page: number = input.page ?? 1;
      const text = pages[page - 1];
      if (text === undefined) return refuse("INVALID_ARGUMENT", `The file's last page is ${pages.length}.`);
      return { text, page, pages: pages.length };
    },
  };

  const searchSkills: Tool = {
    ...hostRead,
    name: "search_skills",
    description:
      `Search for skills that cover a task, before starting it. Returns the names and descriptions of at most ` +
      `${matchesShown} skills, best first, for load_skill.`,
    input: closedObject({ query: { type: "string", description: "The task, in a few words." } }, ["query"]),
    async execute({ input }): Promise<object> {
      const names = await search(input.query);
      return { skills: names.map((name) => ({ name, description: skills.get(name)?.description })) };
    },
  };

  return options.searchable ? [loadSkill, readSkillFile, searchSkills] : [loadSkill, readSkillFile];
}
