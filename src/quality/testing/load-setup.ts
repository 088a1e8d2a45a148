import { DefinitionError } from "../../core/model/errors.ts";
import { loadModule } from "../../sources/module/index.ts";
import type { Setup } from "./test-bed.ts";

export async function loadSetup(file: string): Promise<Setup> {
  const exports = await loadModule(file);
  const setup = exports.setup ?? exports.default;
  if (typeof setup === "function") return setup as Setup;
  throw new DefinitionError(`${file} must export a function \`setup\` that returns { tools, principal, ... }.`);
}
