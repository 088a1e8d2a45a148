import { rm } from "node:fs/promises";
import { type Command, Option } from "commander";
import type { Rewritten } from "../client-settings/rewrite.ts";
import { printable } from "../terminal.ts";

/** Standard output is for the settings alone. */
function say(line: string): void {
  console.error(printable(line));
}

function namesOf(servers: Rewritten["changed"]): string {
  return servers.map(({ name }) => name).join(", ");
}

async function wrap(file: string, write: boolean, skipped: string[] | undefined): Promise<void> {
  const { backUp, readSettings, saveSettings } = await import("../client-settings/file.ts");
  const { wrapServers } = await import("../client-settings/rewrite.ts");
  const before = await readSettings(file);
  const { text, changed, left } = wrapServers(before, file, skipped);
  if (!write) process.stdout.write(text);
  for (const { name, reason } of left) say(`Not wrapped, so its calls are not governed: ${name}. ${reason}`);
  if (changed.length === 0) return say(`No server is left to wrap. ${file} is unchanged.`);
  const open = changed.filter(({ entry }) => entry.url && !entry.headers);
  if (open.length > 0)
    say(`If your client signs in to ${namesOf(open)} in a browser, leave that server out: --skip NAME.`);
  if (changed.some(({ entry }) => entry.command)) {
    say('A wrapped server gets only the variables under its "env", and a few such as PATH and HOME.');
  }
  if (!write) return say(`This wraps ${namesOf(changed)}. Nothing is saved until you add --write.`);
  const backup = await backUp(file);
  await saveSettings(file, before, text);
  say(`Wrapped ${namesOf(changed)}. Restart the client. The old settings are in ${backup}; --undo takes this back.`);
}

async function undo(file: string): Promise<void> {
  const { backupsOf, readSettings, saveSettings } = await import("../client-settings/file.ts");
  const { unwrapServers, wrapServers } = await import("../client-settings/rewrite.ts");
  const current = await readSettings(file);
  const paths = backupsOf(file);
  const backups = await Promise.all(paths.map(readSettings));
  const { text, changed, left } = unwrapServers(current, file, backups);
  for (const { name, reason } of left) say(`Left as it is: ${name}. ${reason}`);
  if (changed.length === 0) return say(`There is no import to take back. ${file} is unchanged.`);
  // A backup is put back only if nothing else has changed since, or the client's later settings would be lost.
  const [oldest] = backups;
  const skipped =
    oldest === undefined
      ? []
      : wrapServers(oldest, file).changed.filter(({ name }) => changed.every((each) => each.name !== name));
  const isUntouched =
    oldest !== undefined &&
    wrapServers(
      oldest,
      file,
      skipped.map(({ name }) => name),
    ).text === current;
  await saveSettings(file, current, isUntouched ? oldest : text);
  if (isUntouched && paths.length === 1) await rm(paths[0] as string);
  say(`Unwrapped ${namesOf(changed)}. Restart the client.`);
}

export function register(program: Command): void {
  program
    .command("import")
    .summary("wrap the MCP servers in a client's settings")
    .description(
      "Prints the settings of Claude Desktop, Claude Code, Cursor or VS Code with the gateway around each server.",
    )
    .argument("<file>", "the client's settings")
    .option("--write", "save them, with a backup")
    .option("--skip <name>", "leave this server as it is; repeatable", (name, known: string[] = []) => [...known, name])
    .addOption(new Option("--undo", "take the gateway away again, keeping all other changes").conflicts("skip"))
    .action((file: string, options: { write?: true; undo?: true; skip?: string[] }) =>
      options.undo ? undo(file) : wrap(file, options.write ?? false, options.skip),
    );
}
