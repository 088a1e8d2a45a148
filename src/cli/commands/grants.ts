import type { Command } from "commander";
import { describeGrant, reportDecision } from "../call-text.ts";
import { type StoreFlags, storeCommand, withOperator } from "../open-store.ts";
import { printJson, printTable } from "../terminal.ts";

export function register(program: Command): void {
  const grants = program.command("grants").description("list and revoke standing approvals, as the operator");

  storeCommand(grants, "list", "list the grants in force, newest first; `approvals approve --remember` makes one")
    .option("--principal <id>", "only this principal's")
    .action(async ({ store, json, principal }: StoreFlags & { principal?: string }) => {
      const all = await withOperator(store, (operator) => operator.grants());
      const listed = all.filter((grant) => principal === undefined || grant.principal === principal);
      if (json) return printJson(listed);
      if (listed.length === 0) return console.log("No grant is in force.");
      printTable([
        ["GRANT", "EXPIRES", "PRINCIPAL", "TOOL", "USED", "COVERS"],
        ...listed.map((grant) => {
          const used = grant.times === undefined ? `${grant.used}` : `${grant.used} of ${grant.times}`;
          return [grant.id, grant.expiresAt, grant.principal, grant.tool, used, describeGrant(grant)];
        }),
      ]);
    });

  storeCommand(grants, "revoke", "end a grant; its requester is asked again")
    .argument("<id>", "the grant's id")
    .action(async (id: string, { store, json }: StoreFlags) => {
      reportDecision(await withOperator(store, (operator) => operator.revokeGrant(id)), json, "Revoked.");
    });
}
