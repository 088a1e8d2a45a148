import { violations } from "./checker/index.ts";
import { defineRuns } from "./runs.ts";
import { kinds, toolsOf } from "./tools.ts";
import { World } from "./world.ts";

/** Gives a function that runs one seed against this build of the package. The same seed always runs the same way. */
export function simulator(countersign) {
  const define = (kind, version) => {
    const tools = toolsOf(countersign, kind, version);
    return { tools, ...defineRuns(countersign, kind, tools[0]) };
  };
  const defined = Object.fromEntries(kinds.map((kind) => [kind, [define(kind, 1), define(kind, 2)]]));
  const build = { countersign, definitions: (kind, version) => defined[kind][version - 1] };

  return async (seed, options = {}) => {
    const world = new World(build, seed, options);
    const ledger = await world.run();
    return { violations: violations(world, ledger), ...ledger, world };
  };
}
