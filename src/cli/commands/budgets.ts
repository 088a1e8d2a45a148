import type { Command } from "commander";
import { type StoreFlags, storeCommand, withOperator } from "../open-store.ts";
import { printJson, printTable } from "../terminal.ts";

export function register(program: Command): void {
  storeCommand(program, "budgets", "show use against each budget's limit, as it was when last charged").action(
    async ({ store, json }: StoreFlags) => {
      const budgets = await withOperator(store, (operator) => operator.budgets());
      if (json) return printJson(budgets);
      if (budgets.length === 0) return console.log("No budget has any use that still counts.");
      printTable([
        ["BUDGET", "USED", "LIMIT", "LEFT", "RESETS", "KEY"],
        ...budgets.flatMap(({ name, limit, uses }) =>
          uses.map(({ key, used, left, resetsAt }) => [name, used, limit, left, resetsAt, key]),
        ),
      ]);
    },
  );
}
