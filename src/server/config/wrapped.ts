import { redactText } from "../../core/results/redact.ts";
import type { McpAddress } from "../../sources/mcp/connection.ts";
import type { RemoteToolOptions } from "../../sources/remote/fields.ts";
import { matchesGlob } from "../../sources/remote/glob.ts";
import { suggest } from "./place.ts";
import type { SourceSettings } from "./settings.ts";

/** What `countersign gateway` says of the server that it wraps, beyond what a config file can. */
export interface Wrapping {
  name: string | undefined;
  /** The variables or headers that were named one by one. They tell two accounts on one server apart. */
  named: Record<string, string>;
  isShared: boolean;
  /** Tools' names, or globs. */
  read: readonly string[];
  allow: readonly string[];
}

const wrappings = new WeakMap<SourceSettings, Wrapping>();

export function wrap(source: SourceSettings, wrapping: Wrapping): void {
  wrappings.set(source, wrapping);
}

export function wrappingOf(source: SourceSettings): Wrapping | undefined {
  return wrappings.get(source);
}

/** In a store that many servers share, an approver has to be told which one will run the call, and where. */
function whereItRuns({ name }: Wrapping, address: McpAddress): Record<string, string | undefined> {
  if ("url" in address) return { server: name ?? new URL(address.url).host };
  return { server: name ?? redactText([address.command, ...(address.args ?? [])].join(" ")), folder: address.cwd };
}

export function wrappedFields(wrapping: Wrapping, address: McpAddress, tool: string): RemoteToolOptions {
  const isAmong = (globs: readonly string[]): boolean => globs.some((glob) => matchesGlob(glob, tool));
  if (isAmong(wrapping.read)) return { effect: "read" };
  return {
    remember: true,
    ...(isAmong(wrapping.allow) && { approval: "never" }),
    ...(wrapping.isShared && { preview: () => whereItRuns(wrapping, address) }),
  };
}

/** The `--read` and `--allow` options that fit none of these tools. */
export function unmatched(wrapping: Wrapping, tools: readonly string[]): { isGlob: boolean; message: string }[] {
  return (["read", "allow"] as const).flatMap((option) =>
    wrapping[option]
      .filter((glob) => !tools.some((tool) => matchesGlob(glob, tool)))
      .map((glob) => ({
        isGlob: /[*?]/.test(glob),
        message: `--${option} ${glob}: The server has no such tool. ${suggest(glob, tools)}`,
      })),
  );
}
