import { existsSync } from "node:fs";
import { type Command, Option } from "commander";
import type { Config } from "../../server/config/file.ts";
import { defaultStore, usualConfig, withStore } from "../open-store.ts";
import { printable, printJson } from "../terminal.ts";

interface CreateFlags {
  principal: string;
  canApprove?: true;
  completes?: string[];
  actsFor?: true | string[];
  expires?: string;
  json?: true;
}

interface ServerFlags {
  config?: string;
  store?: string;
  json?: true;
}

/** The server's config and store: as given, or else by the config in this folder. */
async function serverOf(flags: ServerFlags): Promise<{ config?: Config; location?: string }> {
  const file = flags.config ?? (!flags.store && existsSync(usualConfig) ? usualConfig : undefined);
  if (file === undefined) return { location: flags.store };
  const [{ readConfig }, { storeLocation }] = await Promise.all([
    import("../../server/config/file.ts"),
    import("../../server/config/runtime-settings.ts"),
  ]);
  // The operator's terminal need not have the variables that the sources and channels use.
  const config = await readConfig(file, process.env, ["store", "server", "auth"]).catch((cause: Error) => {
    throw new Error(`${cause.message}\nTo do without the config, give only the server's --store.`, { cause });
  });
  return { config, location: storeLocation(config) };
}

/** It needs no secret, so that nothing stands between an operator and a leaked key. The servers do the rest. */
async function revoke(name: string, flags: ServerFlags): Promise<void> {
  const [{ config, location }, { suggest }, { keyNames, revokeKeys }] = await Promise.all([
    serverOf(flags),
    import("../../server/config/place.ts"),
    import("../../server/auth/stored-keys.ts"),
  ]);
  if (!location) throw new Error(`There is no ${usualConfig} here. Give the server's --config, or its --store.`);
  const listed = config?.settings.auth.apiKeys ?? [];
  const keys = await withStore(location, async (store) => {
    const revoked = await revokeKeys(store, name, listed);
    if (revoked > 0) return revoked;
    const known = new Set([...listed.map((key) => key.name), ...(await keyNames(store))]);
    throw new Error(`No key has that name. ${suggest(name, known)}`);
  });
  if (flags.json) return printJson({ name, keys });
  console.log(`Revoked ${keys === 1 ? "the key" : `${keys} keys`}.`);
  console.log("Within a second every node refuses it, and its open calls, runs and grants are withdrawn.");
  console.log(
    "Remove its entry from the config too. Only the store knows of this, so restoring an earlier backup would bring the key back.",
  );
}

async function link(principal: string, flags: ServerFlags & { url?: string }): Promise<void> {
  const [{ config, location = defaultStore() }, { issueSignInLink }, { nearestName }] = await Promise.all([
    serverOf(flags),
    import("../../server/auth/tickets.ts"),
    import("../../core/tools/nearest.ts"),
  ]);
  const { server, auth } = config?.settings ?? {};
  const url = flags.url ?? server?.publicUrl ?? `http://127.0.0.1:${server?.port || 8787}`;
  const listed = Object.keys(auth?.principals ?? {});
  // An issuer or a lookup may know people whom the config does not list.
  const meant = !listed.includes(principal) && nearestName(principal, listed);
  if (meant) console.error(printable(`"${principal}" is not under auth.principals. Did you mean "${meant}"?`));
  console.log(await withStore(location, (store, now) => issueSignInLink(store, { url, principal, now })));
}

export function register(program: Command): void {
  const keys = program.command("keys").description("make and revoke API keys, and make one-time sign-in links");

  keys
    .command("create")
    .description("print a new API key, and the config entry that holds its hash")
    .argument("<name>", "is recorded with each call that the key makes")
    .requiredOption("--principal <id>", "the principal that the key acts as")
    .option("--can-approve", "let it decide approvals; never for a key that an agent can read")
    .option(
      "--acts-for [ids...]",
      "let it act for the user named in a header: anyone in its tenant, or these ids or globs",
    )
    .option("--completes <tools...>", "let it report the end of these tools' long work, as a webhook does")
    .option("--expires <date>", "when it stops working, such as 2030-01-31")
    .option("--json", "print { key, entry }")
    .action(async (name: string, { principal, canApprove, actsFor, completes, expires, json }: CreateFlags) => {
      const { createApiKey } = await import("../../server/auth/api-keys.ts");
      const { key, entry } = createApiKey({ name, principal, canApprove, actsFor, completes, expiresAt: expires });
      if (json) return printJson({ key, entry });
      const { stringify } = await import("yaml");
      console.log(`The key is shown only now, and is stored nowhere:\n\n  ${key}\n`);
      console.log(
        "Add this entry to countersign.yaml, under any auth section that it has. A running server picks it up.",
      );
      console.log("`countersign keys revoke NAME` ends the key.\n");
      console.log(stringify({ auth: { apiKeys: [entry] } }, { lineWidth: 0 }));
    });

  keys
    .command("revoke")
    .description("end an API key on every node, and withdraw its open calls, runs and grants")
    .argument("<name>", "the key's name; every key of that name is revoked")
    .option("--config <file>", `the server's config, which names its store (default: ${usualConfig})`)
    .addOption(new Option("--store <file|url>", "the store, when no config is given").env("COUNTERSIGN_STORE"))
    .option("--json", "print { name, keys }")
    .action(revoke);

  keys
    .command("link")
    .description("print a link that signs one browser in to the console, once, within 15 minutes")
    .argument("<principal>", "whom it signs in")
    .option("--config <file>", `the server's config, which names its store (default: ${usualConfig})`)
    .addOption(
      new Option("--store <file|url>", "the store; with no config here, the gateway's").env("COUNTERSIGN_STORE"),
    )
    .option("--url <url>", "the console's address (default: the config's publicUrl, or its port on 127.0.0.1)")
    .action(link);
}
