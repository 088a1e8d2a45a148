import type { Command } from "commander";
import { postgresUrl, type StoreFlags, secretsFor, storeCommand, withStore } from "../open-store.ts";
import { printJson, printLines } from "../terminal.ts";

const consequences = [
  "Waiting approvals can't be used: cancel their calls. Grants, covers and connected accounts must be made again.",
  "`audit verify` will report the earlier checkpoints as signed with a secret that was not given.",
  "If you find the lost secret, list it as the previous one (COUNTERSIGN_PREVIOUS_SECRET), and all of that works again.",
];

async function reset({ store: location, json }: StoreFlags): Promise<void> {
  const [{ resetSecrets }, { readOrCreateSecret, secretPathOf }] = await Promise.all([
    import("../../runtime/secret.ts"),
    import("../../stores/sqlite/secret.ts"),
  ]);
  const file = process.env.COUNTERSIGN_SECRET || postgresUrl.test(location) ? null : secretPathOf(location);
  const wasReset = await withStore(location, async (store, now) => {
    if (file) await readOrCreateSecret(file);
    return resetSecrets(store, await secretsFor(location, store), now);
  });
  const source = file ?? "COUNTERSIGN_SECRET";
  if (!wasReset) throw new Error(`Nothing was reset: the store already takes the secret in ${source}.`);
  if (json) return printJson({ secretFile: file });
  printLines([`The store now takes the secret in ${source}.`, ...consequences]);
}

export function register(program: Command): void {
  const secret = program.command("secret").description("go on after a store's secret is lost");
  storeCommand(secret, "reset", "give up a lost secret, for COUNTERSIGN_SECRET or else a new file beside the store")
    .addHelpText("after", `\nStop every process on the store first. Afterwards:\n  ${consequences.join("\n  ")}`)
    .action(reset);
}
