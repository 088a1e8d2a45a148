#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command } from "commander";
import { printable } from "./terminal.ts";

const { version, description } = createRequire(import.meta.url)("countersign/package.json");
const program = new Command("countersign").description(description).version(version);

// A reader that stops early, such as `head`, is no failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
  process.exit();
});

try {
  await program.parseAsync();
} catch (error) {
  const message = error instanceof Error ? error.message : String(error);
  console.error(`countersign: ${message.split("\n").map(printable).join("\n  ")}`);
  process.exitCode = 1;
}
