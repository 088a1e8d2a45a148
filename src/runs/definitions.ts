import type { Catalogue } from "../core/kernel.ts";
import { DefinitionError } from "../core/model/errors.ts";
import type { Principal } from "../core/model/principal.ts";
import { nearestName } from "../core/tools/nearest.ts";
import { type CompiledSchema, compileSchema } from "../core/tools/schema.ts";
import { type Agent, defineAgent } from "./agents/definition.ts";
import type { Runnable } from "./api.ts";
import { defineWorkflow, type Workflow } from "./workflows/definition.ts";

export type Definition =
  { kind: "agent"; source: Agent } | { kind: "workflow"; source: Workflow; input: CompiledSchema | undefined };

/** A runtime's agents and workflows, by name. */
export type Definitions = ReadonlyMap<string, Definition>;

export function collectDefinitions(agents: readonly Agent[] = [], workflows: readonly Workflow[] = []): Definitions {
  if (!Array.isArray(agents) || !Array.isArray(workflows)) {
    throw new DefinitionError("The options agents and workflows must be lists.");
  }
  const definitions = new Map<string, Definition>();
  const add = (definition: Definition): void => {
    const { name } = definition.source;
    if (definitions.has(name)) throw new DefinitionError(`Two agents or workflows are called "${name}".`);
    definitions.set(name, definition);
  };
  for (const agent of agents) add({ kind: "agent", source: defineAgent(agent) });
  for (const workflow of workflows)
    add({ kind: "workflow", source: defineWorkflow(workflow), input: inputOf(workflow) });
  return definitions;
}

function inputOf({ name, input }: Workflow): CompiledSchema | undefined {
  try {
    return input && compileSchema(input, "input");
  } catch (cause) {
    throw new DefinitionError(`The workflow "${name}": input is not a usable schema. ${(cause as Error).message}`);
  }
}

/** A misspelt name in an allow-list would leave the agent without that tool, and nobody would be told. */
export function checkAllowLists(definitions: Definitions, tools: Catalogue): void {
  for (const { kind, source } of definitions.values()) {
    const missing = kind === "agent" ? source.tools?.find((name) => !tools.get(name)) : undefined;
    if (missing === undefined) continue;
    const known = tools.list().map(({ definition }) => definition.name);
    const nearest = nearestName(missing, known);
    const hint = nearest ? ` Did you mean "${nearest}"?` : "";
    throw new DefinitionError(
      `The agent "${source.name}" lists the tool "${missing}", which the runtime lacks.${hint}`,
    );
  }
}

export function mayRun({ source }: Definition, principal: Principal): boolean {
  return source.roles?.some((role) => principal.roles?.includes(role)) ?? true;
}

export function describeRunnable(definition: Definition): Runnable {
  const { name, description } = definition.source;
  if (definition.kind === "workflow")
    return { kind: "workflow", name, description, inputSchema: definition.input?.json };
  const { model, tools } = definition.source;
  return { kind: "agent", name, description, tools, model: { provider: model.provider, name: model.name } };
}
