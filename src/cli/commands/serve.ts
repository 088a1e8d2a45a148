import { existsSync } from "node:fs";
import type { Command } from "commander";
import type { Store } from "../../core/model/store.ts";
import { postgresUrl, secretsFor, storeAt } from "../open-store.ts";
import { portNumber } from "../port-number.ts";
import { printable, printTable } from "../terminal.ts";
import { terminalLog } from "../terminal-log.ts";
import { untilStopped } from "../until-stopped.ts";

/** Only a warning: this terminal need not have the secret that the service is given. */
async function secretWarnings(location: string, store: Store, given?: string | readonly string[]): Promise<string[]> {
  const { checkSecrets } = await import("../../runtime/secret.ts");
  try {
    const secrets = given === undefined ? await secretsFor(location, store) : [given].flat();
    await store.open();
    await checkSecrets(store, secrets);
    return [];
  } catch (error) {
    return [`The store's secret could not be confirmed. ${(error as Error).message}`];
  } finally {
    await store.close();
  }
}

async function check(file: string): Promise<void> {
  const [{ checkConfig }, { readConfig }, { storeLocation }] = await Promise.all([
    import("../../server/config/check.ts"),
    import("../../server/config/file.ts"),
    import("../../server/config/runtime-settings.ts"),
  ]);
  const config = await readConfig(file);
  const location = storeLocation(config);
  // The server that runs on the store may be of an older release, which an upgrade would stop.
  const itself = await storeAt(location, { migrate: false });
  const exists = location.includes("://") || existsSync(location);
  const { tools, revision, problems, warnings } = await checkConfig(config, { itself, exists }, terminalLog);
  if (exists && !postgresUrl.test(location))
    warnings.push(...(await secretWarnings(location, itself, config.settings.secret)));
  const rows = tools.map(({ name, effect, approval = "never" }) => {
    return [
      name,
      effect,
      typeof approval === "function" ? "depends" : typeof approval === "string" ? approval : JSON.stringify(approval),
    ];
  });
  printTable([["TOOL", "EFFECT", "APPROVAL"], ...rows]);
  console.log(`\nRevision ${revision}`);
  for (const warning of warnings) console.error(printable(warning));
  if (problems.length > 0) throw new Error(problems.join("\n"));
}

export function register(program: Command): void {
  program
    .command("serve")
    .description("serve a config's tools over MCP and the HTTP API, with the console")
    .option("--config <file>", "the config file", "countersign.yaml")
    .option("--port <port>", "in place of the config's; 0 takes any free port", portNumber)
    .option("--check", "connect to every source, check the rules, list the tools and exit")
    .showHelpAfterError("Usage: countersign serve [--config FILE] [--port PORT] [--check]")
    .action(async (options: { config: string; port?: number; check?: true }) => {
      if (options.check) return check(options.config);
      const [{ readConfig }, { storeLocation }, { jsonLog }, { serve }, { followConfig }] = await Promise.all([
        import("../../server/config/file.ts"),
        import("../../server/config/runtime-settings.ts"),
        import("../../server/http/log.ts"),
        import("../../server/serve.ts"),
        import("../../server/follow-config.ts"),
      ]);
      const log = jsonLog();
      const served = await followConfig(options.config, log, {
        async read() {
          const config = await readConfig(options.config);
          config.settings.server.port = options.port ?? config.settings.server.port;
          return config;
        },
        start: async (config) => serve(config, await storeAt(storeLocation(config)), log),
      });
      const stopped = untilStopped();
      printTable([
        ["MCP", `${served.url}/mcp`],
        ["HTTP API", `${served.url}/api/openapi.json`],
        ["Console", served.signInLink ?? served.url],
      ]);
      await stopped;
      await served.close();
    });
}
