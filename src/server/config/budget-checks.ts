import type { Host } from "../../core/model/host.ts";
import { checkTool } from "../../core/tools/define.ts";
import { checkArgumentPath } from "./argument-paths.ts";
import { compileBudgets, compileKnown } from "./budgets.ts";
import type { Config } from "./file.ts";
import { McpSource } from "./mcp-source.ts";
import { suggest } from "./place.ts";
import { plannedOffers, type Sources } from "./sources.ts";

/** The config's budgets and `known`, with any that a module exports. A misspelt tool or argument stops the start. */
export function budgetsAndKnown({ settings, place }: Config, sources: Sources): Pick<Host, "budgets" | "known"> {
  const { budgets: exported = [], known, workflows = [] } = sources.hooks;
  const compiled = compileBudgets(settings.budgets, place.at("budgets"));
  const served = new Map(plannedOffers(sources).flatMap(({ tool, isHidden }) => (isHidden ? [] : [[tool.name, tool]])));
  const names = [...served.keys(), ...workflows.map(({ name }) => name)];
  // A server that is down has not said which tools it has.
  const isComplete = sources.all.every((source) => !(source instanceof McpSource) || source.upstream.isConnected);
  for (const budget of [...compiled.map((each) => each.budget), ...exported]) {
    const { place: at, expressionsFor } = compiled.find((each) => each.budget === budget) ?? {};
    for (const name of Object.keys(budget?.amounts ?? {})) {
      const tool = served.get(name);
      if (isComplete && !names.includes(name)) {
        const problem = `The budget "${budget.name}" counts "${name}", but no tool is served under that name.`;
        throw (at?.at("amounts", name) ?? place).error(`${problem} ${suggest(name, names)}`);
      }
      const schemas = tool ? [checkTool(tool).input.json] : undefined;
      for (const { inputs, place: written } of expressionsFor?.(name) ?? []) {
        for (const input of inputs) if (schemas) checkArgumentPath(schemas, input, written);
      }
    }
  }
  if (known && settings.known !== undefined)
    throw place.at("known").error('A module exports "known" too. Keep one of them.');
  return {
    budgets: [...compiled.map(({ budget }) => budget), ...exported],
    known: settings.known === undefined ? known : compileKnown(settings.known, place.at("known")),
  };
}
