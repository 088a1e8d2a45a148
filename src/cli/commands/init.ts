import type { Command } from "commander";
import { printable } from "../terminal.ts";

export function register(program: Command): void {
  program
    .command("init")
    .description("write a commented config, and its JSON Schema for editors")
    .argument("[file]", "the config to write", "countersign.yaml")
    .option("--schema-only", "renew the JSON Schema, and leave the config alone")
    .action(async (file: string, { schemaOnly }: { schemaOnly?: true }) => {
      const { writeSchema, writeStarter } = await import("../../server/config/starter.ts");
      if (!schemaOnly) await writeStarter(file);
      const schema = await writeSchema(file);
      const next = `Add a source, then run: countersign serve --config ${file}`;
      console.log(printable(schemaOnly ? `Wrote ${schema}.` : `Wrote ${file} and ${schema}. ${next}`));
    });
}
