import type { SinkValue } from "../model/grant.ts";
import { isRecord, type Json } from "../model/json.ts";
import type { Tool } from "../model/tool.ts";
import { type Field, fieldsOf } from "../results/fields.ts";
import { checkTool } from "../tools/define.ts";

export type JudgedTool = Tool | Pick<Tool, "name" | "effect" | "sinks" | "irreversible" | "secrets">;

const declaredNames = new WeakMap<JudgedTool, Set<string>>();

/** Whether a field of the arguments chooses a destination. In a map, such as `{ "eve": "editor" }`, the keys do too. */
export function isSink(tool: JudgedTool, { kind, selected, path, text }: Field): boolean {
  if (kind === "key") return selected && !namesIn(tool).has(text);
  // An argument's own name may have a dot in it.
  return selected || (tool.sinks ?? []).some((sink) => path === sink || path.startsWith(`${sink}.`));
}

/** The mailboxes of a list such as `Bob <bob@corp.example>, eve@corp.example`. Any other value is one destination. */
export function destinationsIn(text: string): string[] {
  const mailboxes = text
    .split(/[,;，；、]/)
    .filter((item) => item.trim() !== "")
    .map((item) => /^(?:[\p{L}\p{N} "'-]{0,80}<([^\s<>@]+@[^\s<>@]+)>|([^\s<>@]+@[^\s<>@]+))$/u.exec(item.trim()));
  return mailboxes.length > 0 && mailboxes.every(Boolean)
    ? mailboxes.map((each) => (each?.[1] ?? each?.[2]) as string)
    : [text];
}

/** Each destination in the arguments. `at` is its path with array indexes, as an origin has it. */
export function sinkValuesOf(tool: JudgedTool, args: Json): (SinkValue & { at: string })[] {
  return fieldsOf(args, tool.sinks)
    .filter((field) => field.kind !== "boolean" && isSink(tool, field))
    .flatMap(({ path: at, text }) =>
      destinationsIn(text).map((value) => ({ at, path: at.replace(/\.\d+(?=\.|$)/g, ""), value })),
    );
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
