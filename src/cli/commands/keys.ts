import type { Command } from "commander";
import { storeOption, withStore } from "../open-store.ts";
import { printJson } from "../terminal.ts";

interface CreateFlags {
  principal: string;
  canApprove?: true;
  expires?: string;
  json?: true;
}

export function register(program: Command): void {
  const keys = program.command("keys").description("make API keys and one-time sign-in links");

  keys
    .command("create")
    .description("print a new API key, and the config entry that holds its hash")
    .argument("<name>", "names the key in logs")
    .requiredOption("--principal <id>", "the principal that the key acts as")
    .option("--can-approve", "let it decide approvals; never for a key that an agent can read")
    .option("--expires <date>", "when it stops working, such as 2030-01-31")
    .option("--json", "print { key, entry }")
    .action(async (name: string, { principal, canApprove, expires, json }: CreateFlags) => {
      const { createApiKey } = await import("../../server/auth/api-keys.ts");
      const { key, entry } = createApiKey({ name, principal, canApprove, expiresAt: expires });
      if (json) return printJson({ key, entry });
      const { stringify } = await import("yaml");
      console.log(`The key is shown only now, and is stored nowhere:\n\n  ${key}\n`);
      console.log("Add this entry to countersign.yaml, under any auth section that it has, and restart the server.");
      console.log("To revoke the key, remove the entry again.\n");
      console.log(stringify({ auth: { apiKeys: [entry] } }, { lineWidth: 0 }));
    });

  keys
    .command("link")
    .description("print a link that signs one browser in to the console, once, within 15 minutes")
    .argument("<principal>", "whom it signs in")
    .addOption(storeOption())
    .option("--url <url>", "the console's address", "http://127.0.0.1:8787")
    .action(async (principal: string, { store: location, url }: { store: string; url: string }) => {
      const { issueSignInLink } = await import("../../server/auth/tickets.ts");
      console.log(await withStore(location, (store) => issueSignInLink(store, { url, principal, now: Date.now() })));
    });
}
