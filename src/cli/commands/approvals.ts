import { type Command, InvalidArgumentError } from "commander";
import type { Approval } from "../../core/model/api.ts";
import type { Remember } from "../../core/model/grant.ts";
import { isRecord } from "../../core/model/json.ts";
import { brief, describeApproval, describeGrant, hintAtMore, limitOption, reportDecision } from "../call-text.ts";
import { parseDuration } from "../durations.ts";
import { defaultStore, type StoreFlags, storeCommand, withOperator, withStore } from "../open-store.ts";
import { printJson, printLines, printTable } from "../terminal.ts";

interface ApproveFlags extends StoreFlags, Omit<Remember, "forMs"> {
  digest?: string;
  remember?: number;
}

interface ListFlags extends StoreFlags {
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

function addFolder(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, path, folder] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  if (path && folder) return { ...earlier, [path]: folder };
  throw new InvalidArgumentError("Write it as ARGUMENT=FOLDER, such as path=/work/notes.");
}

function addSeen(text: string, earlier: { id: string; digest: string }[] = []): { id: string; digest: string }[] {
  const [, id, digest] = /^(\w+):(\w+)$/.exec(text) ?? [];
  if (id && digest) return [...earlier, { id, digest }];
  throw new InvalidArgumentError("Write each as ID:DIGEST, as `countersign approvals batches` prints them.");
}

async function listWaiting(location: string, query: Omit<ListFlags, keyof StoreFlags>): Promise<Approval[]> {
  const { listApprovals } = await import("../../core/audit/listing.ts");
  return withStore(location, (store, now) => listApprovals(store, query, now));
}

async function printBatches({ store, json, ...query }: ListFlags): Promise<void> {
  const { batchesOf, isFlagged } = await import("../../reporting/batches.ts");
  const batches = batchesOf(await listWaiting(store, query));
  if (json) return printJson(batches);
  if (batches.length === 0) return console.log("No call awaits a decision.");
  for (const { tool, approvals, totals } of batches) {
    const sums = totals.map(({ name, sum, currency }) => `; ${name} ${sum}${currency ? ` ${currency}` : ""} in all`);
    printLines([`${approvals.length} × ${tool}${sums.join("")}`]);
    const plain = approvals.filter((approval) => !isFlagged(approval));
    // Nothing is cut short here, since the command below signs these.
    printTable(
      approvals.map((approval) => {
        const { id, requester, preview } = approval;
        const shown = [preview.arguments, preview.details]
          .filter((part) => part !== null)
          .map((part) => JSON.stringify(part));
        return ["", id, requester, isFlagged(approval) ? "has a warning: approve it by itself" : shown.join(" ")];
      }),
    );
    const pairs = plain.map(({ id, digest }) => `${id}:${digest}`).join(" ");
    console.log(plain.length > 0 ? `  To approve ${plain.length}: countersign approvals approve-all ${pairs}\n` : "");
  }
}

export function register(program: Command): void {
  const approvals = program.command("approvals").description("list and decide held calls, as the operator");
  const command = (name: string, description: string): Command => storeCommand(approvals, name, description);

  command("list", "list the calls that await a decision, oldest first")
    .option("--tool <name>", "only this tool's")
    .option("--tenant <id>", "only this tenant's")
    .option("--cursor <id>", "continue after this approval")
    .addOption(limitOption(200))
    .action(async ({ store: location, json, ...query }: ListFlags) => {
      const waiting = await listWaiting(location, query);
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
    .option("--remember <duration>", "do not ask the requester again for this long, such as 1h", parseDuration)
    .option("--same <argument...>", "with --remember: only while these arguments are the same")
    .option("--under <argument=folder>", "with --remember: only for paths under this folder", addFolder)
    .option("--times <count>", "with --remember: for this many more calls", Number)
    .action(async (id: string, { store, json, digest, remember: forMs, same, under, times }: ApproveFlags) => {
      if (forMs === undefined && (same ?? under ?? times) !== undefined) {
        throw new Error("--same, --under and --times need --remember, such as --remember 1h.");
      }
      const remember = forMs === undefined ? undefined : { forMs, same, under, times };
      await withOperator(store, async (operator) => {
        const approval = (await operator.inspect(id))?.approval;
        if (approval && !json) printLines(describeApproval(approval));
        const decision = await operator.approve(approval?.id ?? id, {
          digest: digest ?? approval?.digest ?? "",
          remember,
        });
        reportDecision(
          { ...decision, approval },
          json,
          "Approved. Its server or editor runs it now, or when it next starts. To stop that, use `calls cancel`.",
        );
        const grant = decision.accepted && !json ? decision.grant : undefined;
        if (grant) printLines([`Remembered until ${grant.expiresAt} as ${grant.id}: ${describeGrant(grant)}.`]);
      });
    });

  command("batches", "list like calls together, with their totals and the command that approves them")
    .option("--tool <name>", "only this tool's")
    .option("--tenant <id>", "only this tenant's")
    .addOption(limitOption(200))
    .action(printBatches);

  command("approve-all", "approve several calls, each only if it still has its digest")
    .argument("<id:digest...>", "as `approvals batches` prints them", addSeen)
    .action(async (seen: { id: string; digest: string }[], { store, json }: StoreFlags) => {
      const decisions = await withOperator(store, (operator) => operator.approveAll(seen));
      if (json) printJson(decisions);
      else
        printTable(
          decisions.map((each, index) => [seen[index]?.id ?? "", each.accepted ? "approved" : each.error.message]),
        );
      if (decisions.some(({ accepted }) => !accepted)) process.exitCode = 1;
    });

  command("reject", "reject a held call")
    .argument("<id>", "the approval's id, or its call's")
    .option("--reason <text>", "told to the requester and the model")
    .action(async (id: string, { store, json, reason }: StoreFlags & { reason?: string }) => {
      const decision = await withOperator(store, (operator) => operator.reject(id, { reason }));
      reportDecision(decision, json, "Rejected. Nothing ran.");
    });
}
