import { isDeepStrictEqual } from "node:util";
import { applyEdits, type FormattingOptions, type JSONPath, modify } from "jsonc-parser";
import { gatewayArguments, obstacleTo, unwrapped, wrapped } from "./entries.ts";
import { type Entry, type Server, serversIn } from "./servers.ts";

export interface Rewritten {
  text: string;
  changed: Server[];
  /** The servers that stay as they are though the user may expect otherwise, each with the reason. */
  left: { name: string; reason: string }[];
}

function formattingOf(text: string): FormattingOptions {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  return { insertSpaces: !indent.startsWith("\t"), tabSize: indent.length };
}

/** Changes only the fields that differ, and in `args` only the start, so that comments and layout stay. */
function withEntry(original: string, { path, entry }: Server, next: Entry): string {
  const formattingOptions = formattingOf(original);
  let text = original;
  const set = (at: JSONPath, value: unknown, isArrayInsertion = false): void => {
    text = applyEdits(text, modify(text, [...path, ...at], value, { formattingOptions, isArrayInsertion }));
  };
  for (const key of new Set([...Object.keys(next), ...Object.keys(entry)])) {
    if (JSON.stringify(entry[key]) === JSON.stringify(next[key])) continue;
    const [had, has] = [entry.args, next.args];
    if (key !== "args" || !had?.length || !has?.length) set([key], next[key]);
    else if (has.length < had.length) for (const _dropped of had.slice(has.length)) set([key, 0], undefined);
    else for (const word of has.slice(0, -had.length).reverse()) set([key, 0], word, true);
  }
  return text;
}

/** The settings with the gateway around each server. One that has it already stays as it is. */
export function wrapServers(original: string, file: string, skipped: readonly string[] = []): Rewritten {
  const result: Rewritten = { text: original, changed: [], left: [] };
  const servers = serversIn(original, file);
  const unknown = skipped.find((name) => servers.every((server) => server.name !== name));
  if (unknown !== undefined) {
    throw new Error(
      `--skip ${unknown}: ${file} has no such server. It has: ${servers.map(({ name }) => name).join(", ")}.`,
    );
  }
  for (const server of servers.filter(({ name, entry }) => !skipped.includes(name) && !gatewayArguments(entry))) {
    const reason = obstacleTo(server.entry);
    if (reason) result.left.push({ name: server.name, reason });
    else {
      result.text = withEntry(result.text, server, wrapped(server));
      result.changed.push(server);
    }
  }
  return result;
}

/** Takes the gateway away from the servers that an import wrapped. `backups` are the earlier settings, oldest first. */
export function unwrapServers(original: string, file: string, backups: readonly string[]): Rewritten {
  const result: Rewritten = { text: original, changed: [], left: [] };
  const earlier = backups.flatMap((backup) => serversIn(backup, `A backup of ${file}`));
  for (const server of serversIn(original, file).filter(({ entry }) => gatewayArguments(entry))) {
    const versions = earlier.filter(({ path }) => isDeepStrictEqual(path, server.path)).map(({ entry }) => entry);
    const before = versions.findLast((entry) => !gatewayArguments(entry));
    const isImported =
      before !== undefined || (versions.length === 0 && gatewayArguments(server.entry)?.[0] === "--name");
    const next = isImported ? unwrapped(server.entry, before) : undefined;
    if (next) {
      result.text = withEntry(result.text, server, next);
      result.changed.push(server);
    } else result.left.push({ name: server.name, reason: "No import wrapped it." });
  }
  return result;
}
