import { fileURLToPath } from "node:url";
import type { Skills } from "../../core/kernel.ts";
import { DefinitionError } from "../../core/model/errors.ts";
import type { Embed } from "../../discovery/meaning-index.ts";
import { readSkills, type Skill, type SkillProblem } from "./read-skills.ts";
import { skillTools } from "./skill-tools.ts";

export type { Skill, SkillProblem };

export interface LoadedSkills extends Skills {
  skills: Skill[];
  problems: SkillProblem[];
}

export interface SkillOptions {
  /** Past this many skills, the prompt lists none and the model gets `search_skills`. Default 30. */
  threshold?: number;
  /** Embeds texts, so that `search_skills` ranks by meaning as well as by words. */
  embed?: Embed;
  /** Told of each problem. By default, a skill that is left out raises a process warning. */
  onProblem?: (problem: SkillProblem) => void;
}

/**
 * Reads skills in the Agent Skills format from a folder, or from several. Give the result to `createRuntime` as
 * `skills`. A broken skill is reported in `problems` and the others load; a folder that cannot be read throws.
 */
export async function loadSkills(
  folder: string | URL | readonly (string | URL)[],
  options: SkillOptions = {},
): Promise<LoadedSkills> {
  const { threshold = 30, embed, onProblem = warnOfError } = options;
  const folders = [folder].flat().map((given) => (given instanceof URL ? fileURLToPath(given) : given));
  const { skills, problems } = await readSkills(folders).catch((cause: NodeJS.ErrnoException) => {
    throw new DefinitionError(`The skills folder ${cause.path} cannot be read (${cause.code}).`, { cause });
  });
  for (const problem of problems) onProblem(problem);

  const catalogue = [...skills.values()].map(({ name, description, file }) => ({ name, description, file }));
  if (skills.size === 0) return { tools: [], instructions: "", skills: catalogue, problems };
  const searchable = skills.size > threshold;
  const onError = (error: unknown): void => process.emitWarning(`Skills were searched by words alone: ${error}`);
  return {
    tools: skillTools(skills, { searchable, embed, onError }),
    instructions: searchable ? searchInstructions : listInstructions(catalogue),
    skills: catalogue,
    problems,
  };
}

const searchInstructions =
  "Skills hold instructions for particular tasks. Before you start a task, call search_skills to find one that " +
  "covers it, then call load_skill with its name and follow it.";

function listInstructions(catalogue: readonly Skill[]): string {
  return [
    "Skills hold instructions for particular tasks. Before you start a task that one covers, call load_skill with " +
      "its name and follow it.",
    ...catalogue.map(({ name, description }) => `- ${name}: ${description}`),
  ].join("\n");
}

function warnOfError({ severity, file, line, message }: SkillProblem): void {
  if (severity === "error") process.emitWarning(`${file}:${line}: ${message}`, "SkillWarning");
}
