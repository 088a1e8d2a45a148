#!/usr/bin/env node
import { readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { Command } from "commander";
import { refuseUnclearStore } from "./open-store.ts";
import { printable } from "./terminal.ts";

const { version, description } = createRequire(import.meta.url)("countersign/package.json");
const program = new Command("countersign").description(description).version(version);
program.hook("preAction", (_, command) => refuseUnclearStore(command));

// A reader that stops early, such as `head`, is no failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
  process.exit();
});

const commands = new URL("commands/", import.meta.url);

try {
  for (const file of readdirSync(commands).filter((name) => /^[a-z]+\.[jt]s$/.test(name))) {
    const { register } = await import(new URL(file, commands).href);
    register(program);
  }
  await program.parseAsync();
} catch (error) {
  const message = error instanceof Error ? error.message : String(error);
  console.error(`countersign: ${message.split("\n").map(printable).join("\n  ")}`);
  process.exitCode = 1;
}
