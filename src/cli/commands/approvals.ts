import type { Command } from "commander";
import { isRecord } from "../../core/model/json.ts";
import { brief, describeApproval, hintAtMore, limitOption, reportDecision } from "../call-text.ts";
import { defaultStore, storeOption, withOperator, withStore } from "../open-store.ts";
import { printJson, printLines, printTable } from "../terminal.ts";

interface Flags {
  store: string;
  json?: true;
}

interface ListFlags extends Flags {
  tool?: string;
  tenant?: string;
  cursor?: string;
  limit: number;
}

/** The server and folder that a wrapped server's preview names. */
function serverOf(details: unknown): string {
  if (!isRecord(details) || details.server === undefined) return "";
  return details.folder === undefined ? brief(details.server) : `${brief(details.server)} in ${details.folder}`;
}

export function register(program: Command): void {
  const approvals = program.command("approvals").description("list and decide held calls, as the operator");
  const command = (name: string, description: string): Command =>
    approvals.command(name).description(description).addOption(storeOption()).option("--json", "print JSON");

  command("list", "list the calls that await a decision, oldest first")
    .option("--tool <name>", "only this tool's")
    .option("--tenant <id>", "only this tenant's")
    .option("--cursor <id>", "continue after this approval")
    .addOption(limitOption(200))
    .action(async ({ store: location, json, ...query }: ListFlags) => {
      const { listApprovals } = await import("../../core/audit/listing.ts");
      const waiting = await withStore(location, (store) => listApprovals(store, query, Date.now()));
      if (json) return printJson(waiting);
      if (waiting.length === 0) return console.log("No call awaits a decision.");
      const isShared = location === defaultStore();
      printTable([
        ["APPROVAL", "EXPIRES", isShared ? "SERVER" : "REQUESTER", "TOOL", "ARGUMENTS"],
        ...waiting.map(({ id, expiresAt, requester, tool, preview }) => [
          id,
          expiresAt,
          (isShared && serverOf(preview.details)) || requester,
          tool,
          brief(preview.arguments),
        ]),
      ]);
      hintAtMore(waiting, query.limit);
      console.error("For the whole preview and its digest: countersign calls show APPROVAL");
    });

  command("approve", "show a call's preview and approve it; a started runtime that has the tool then runs it")
    .argument("<id>", "the approval's id, or its call's")
    .option("--digest <digest>", "approve only if the approval still has this digest")
    .action(async (id: string, { store, json, digest }: Flags & { digest?: string }) => {
      await withOperator(store, async (operator) => {
        const approval = (await operator.inspect(id))?.approval;
        if (approval && !json) printLines(describeApproval(approval));
        const decision = await operator.approve(approval?.id ?? id, { digest: digest ?? approval?.digest ?? "" });
        reportDecision({ ...decision, approval }, json, "Approved. A started runtime that has the tool will run it.");
      });
    });

  command("reject", "reject a held call")
    .argument("<id>", "the approval's id, or its call's")
    .option("--reason <text>", "told to the requester and the model")
    .action(async (id: string, { store, json, reason }: Flags & { reason?: string }) => {
      const decision = await withOperator(store, (operator) => operator.reject(id, { reason }));
      reportDecision(decision, json, "Rejected. Nothing ran.");
    });
}
