import { type Refusal, refuse } from "../model/errors.ts";
import { say } from "../model/text/phrase.ts";
import type { PipelineServices } from "../pipeline/services.ts";
import { nearestName } from "../tools/nearest.ts";

/**
 * Refuses a name that neither this process nor any stored call knows. A process with no tools, such as the command
 * line, cannot tell a misspelt name from another node's.
 */
export async function refusalOfMisspeltTool(
  { registry, ledger }: Pick<PipelineServices, "registry" | "ledger">,
  name: string,
): Promise<Refusal | undefined> {
  if (registry.get(name) || registry.withheld(name)) return undefined;
  const names = registry.list().map((tool) => tool.name);
  if (names.length === 0) return undefined;
  const [call] = await ledger.store.findCalls({ tool: name, order: "newest", limit: 1 });
  return call ? undefined : refuse("UNKNOWN_TOOL", say("unknown_tool", { name, nearest: nearestName(name, names) }));
}
