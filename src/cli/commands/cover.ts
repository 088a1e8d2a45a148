import type { Command } from "commander";
import { reportDecision } from "../call-text.ts";
import { parseTime } from "../durations.ts";
import { type StoreFlags, storeCommand, withOperator } from "../open-store.ts";
import { printable, printJson, printTable } from "../terminal.ts";

interface AddFlags extends StoreFlags {
  for: string;
  by: string;
  tenant?: string;
  from?: number;
  until: number;
}

export function register(program: Command): void {
  const cover = program.command("cover").description("let one person sign in another's place, as the operator");

  storeCommand(cover, "add", "arrange cover for someone who is away")
    .requiredOption("--for <id>", "who is away")
    .requiredOption("--by <id>", "who signs in their place")
    .option("--tenant <id>", "the tenant of both, if they have one")
    .option("--from <time>", "when it begins (default: now)", parseTime)
    .requiredOption("--until <time>", "such as 14d, or 2027-01-31T18:00+08:00", parseTime)
    .action(async ({ store, json, ...request }: AddFlags) => {
      const decision = await withOperator(store, (operator) => operator.cover(request));
      const where = request.tenant === undefined ? "neither has a tenant" : `both are in ${request.tenant}`;
      const done = decision.accepted
        ? `${decision.id}: ${decision.by} signs for ${decision.for} until ${decision.until}`
        : "";
      reportDecision(decision, json, printable(`${done}, if ${where}.`));
    });

  storeCommand(cover, "list", "list the covers that have not ended").action(async ({ store, json }: StoreFlags) => {
    const covers = await withOperator(store, (operator) => operator.covers());
    if (json) return printJson(covers);
    if (covers.length === 0) return console.log("Nobody covers for anyone.");
    printTable([
      ["COVER", "FROM", "UNTIL", "FOR", "BY", "TENANT"],
      ...covers.map((each) => [each.id, each.from, each.until, each.for, each.by, each.tenant ?? ""]),
    ]);
  });

  storeCommand(cover, "end", "end a cover now; what was signed under it still counts")
    .argument("<id>", "the cover's id")
    .action(async (id: string, { store, json }: StoreFlags) => {
      reportDecision(await withOperator(store, (operator) => operator.endCover(id)), json, "Ended.");
    });
}
