import type { JsonSchema } from "../../core/model/json.ts";
import type { Effect, Tool, ToolFields } from "../../core/model/tool.ts";
import type { RefusalRule } from "./refusals.ts";

// biome-ignore lint/suspicious/noExplicitAny: another system's arguments and results have no static type
type Fields = ToolFields<Record<string, any>, any, any>;

/** What the host says about a tool that another system runs: any field of `defineTool` but `input` and `execute`. */
export interface RemoteToolOptions extends Partial<Omit<Fields, "execute">> {
  effect?: Effect;
  /** Errors that mean that nothing happened. Any other error from a change leaves it `unknown`. */
  refusals?: readonly RefusalRule[];
}

/** Unless the host says otherwise, anyone may propose a remote tool, and a write waits for its requester. */
export function remoteTool(
  offered: { name: string; description: string; effect: Effect; input: JsonSchema; execute: Fields["execute"] },
  options: RemoteToolOptions,
): Tool {
  const { refusals: _refusals, ...fields } = options;
  const effect = fields.effect ?? offered.effect;
  return {
    ...offered,
    longNumbers: true,
    ...(effect !== "read" && { authorize: () => true }),
    ...(effect === "write" && { approval: "self" as const }),
    ...Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)),
  };
}
