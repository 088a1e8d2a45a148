import { once } from "node:events";
import { statSync } from "node:fs";
import type { Command } from "commander";
import { operatorName, secretsFor, signingSecretsFor, storeOption, withStore } from "../open-store.ts";
import { printableJson, printJson, printLines } from "../terminal.ts";

interface Flags {
  store: string;
  json?: true;
}

export function register(program: Command): void {
  const audit = program.command("audit").description("verify, export and erase from the audit log");
  const command = (name: string, description: string): Command =>
    audit.command(name).description(description).addOption(storeOption()).option("--json", "print JSON");

  command("verify", "find edited, removed, reordered and added events; exits with 1 if there are any")
    .option("--checkpoint <file>", "an earlier output of `audit checkpoint` or `audit export`, to find a cut-off tail")
    .action(async ({ store: location, json, checkpoint }: Flags & { checkpoint?: string }) => {
      const { readExportedCheckpoints } = await import("../../core/audit/export.ts");
      const { verifyAudit } = await import("../../core/audit/verify.ts");
      if (checkpoint !== undefined && statSync(checkpoint, { throwIfNoEntry: false })?.isDirectory() !== false) {
        throw new Error(
          `There is no file at ${checkpoint}. \`countersign audit checkpoint\` prints what it should hold.`,
        );
      }
      const exported = checkpoint === undefined ? [] : await readExportedCheckpoints(checkpoint);
      const verdict = await withStore(location, async (store) =>
        verifyAudit(store, await secretsFor(location, store), { exported }),
      );
      if (!verdict.intact) process.exitCode = 1;
      if (json) return printJson(verdict);
      const size = `${verdict.events} events, ${verdict.checkpoints} checkpoints`;
      printLines([
        `The audit log ${verdict.intact ? "is intact" : "FAILED verification"} (${size}).`,
        ...verdict.problems,
      ]);
      if (verdict.intact && !checkpoint) console.error("To rule out a cut-off tail as well, give --checkpoint.");
    });

  command("checkpoint", "print the last checkpoint as one line of JSON, to keep outside the store").action(
    async ({ store: location }: Flags) => {
      const last = await withStore(location, (store) => store.archive.lastCheckpoint());
      if (!last) throw new Error("This store has no checkpoint yet. A started runtime seals new events every second.");
      console.log(JSON.stringify({ record: "checkpoint", number: last.number, at: last.at, hash: last.hash }));
    },
  );

  command("export", "print every event and checkpoint as JSON Lines").action(async ({ store: location }: Flags) => {
    const { exportAudit } = await import("../../core/audit/export.ts");
    await withStore(location, async (store) => {
      for await (const lines of exportAudit(store)) {
        const text = lines.map((line) => `${printableJson(line)}\n`).join("");
        if (!process.stdout.write(text)) await once(process.stdout, "drain");
      }
    });
  });

  command("erase", "erase one principal's arguments, results, conversations and runs; earlier backups keep them")
    .requiredOption("--principal <id>", "whose payloads to erase")
    .option("--tenant <id>", "that principal's tenant")
    .action(
      async ({ store: location, json, principal: id, tenant }: Flags & { principal: string; tenant?: string }) => {
        const { erasePrincipal } = await import("../../core/audit/erasure.ts");
        const erasure = await withStore(location, async (store) =>
          erasePrincipal(store, await signingSecretsFor(location, store), Date.now(), { id, tenant }, operatorName()),
        );
        if (json) printJson(erasure);
        if (!erasure.erased) {
          throw new Error(
            `Nothing was erased: ${id} has open work. Settle or cancel it first.\n${erasure.open.join("\n")}`,
          );
        }
        const { calls, records, streams } = erasure;
        if (calls + records + streams === 0) {
          throw new Error(
            `Nothing is stored for ${id} ${tenant ? `in ${tenant}` : "with no tenant"}. Check --principal and --tenant.`,
          );
        }
        if (!json)
          console.log(`Erased the payloads of ${calls} calls, ${streams} histories and ${records} other records.`);
      },
    );
}
