import { isRecord } from "../model/json.ts";
import type { Tool } from "../model/tool.ts";
import { checkTool } from "../tools/define.ts";
import type { Field } from "./fields.ts";

export type JudgedTool = Tool | Pick<Tool, "name" | "effect" | "sinks" | "irreversible" | "secrets">;

const declaredNames = new WeakMap<JudgedTool, Set<string>>();

/** Whether a field of the arguments chooses a destination. In a map, such as `{ "eve": "editor" }`, the keys do too. */
export function isSink(tool: JudgedTool, { kind, selected, path, text }: Field): boolean {
  if (kind === "key") return selected && !namesIn(tool).has(text);
  // An argument's own name may have a dot in it.
  return selected || (tool.sinks ?? []).some((sink) => path === sink || path.startsWith(`${sink}.`));
}

function namesIn(tool: JudgedTool): Set<string> {
  const known = declaredNames.get(tool);
  if (known) return known;
  const names = new Set<string>();
  function visit(schema: unknown): void {
    if (typeof schema !== "object" || schema === null) return;
    if ("properties" in schema && isRecord(schema.properties)) for (const name in schema.properties) names.add(name);
    Object.values(schema).forEach(visit);
  }
  if ("input" in tool) visit(checkTool(tool).input.json);
  declaredNames.set(tool, names);
  return names;
}
