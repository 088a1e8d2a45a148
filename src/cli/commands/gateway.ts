import { type Command, Option } from "commander";
import type { Config } from "../../server/config/file.ts";
import type { OneLine } from "../../server/config/one-line.ts";
import { launcherFor } from "../client-settings/entries.ts";
import { defaultStore, storeAt } from "../open-store.ts";
import { untilStopped } from "../until-stopped.ts";

interface Options extends Omit<OneLine, "command" | "store" | "isShared"> {
  store?: string;
  config?: string;
  as: string;
}

function collect(value: string, known: string[] = []): string[] {
  return [...known, value];
}

function collectNames(value: string, known: string[] = []): string[] {
  return [...known, ...value.split(",")];
}

function wrapping<Value>(flags: string, meaning: string, parse?: (text: string, known: Value) => Value): Option {
  const option = new Option(flags, meaning).conflicts("config");
  return parse ? option.argParser(parse) : option;
}

export function register(program: Command): void {
  program
    .command("gateway")
    .summary("govern an MCP server, and serve it on stdio")
    .description(
      "Serves MCP on stdio: one wrapped server, whose read-only tools run while all others wait for you, or a whole config.",
    )
    .usage("[options] -- COMMAND [ARGUMENT...] | [options] --url URL | --config FILE")
    .argument("[command...]", "the MCP server to start")
    .addOption(wrapping("--url <url>", "wrap the MCP server at this address, in place of a command"))
    .addOption(wrapping("--name <name>", "what to call the server in approvals"))
    .addOption(wrapping("--read <tool>", "this tool changes nothing; repeatable, with globs", collectNames))
    .addOption(wrapping("--allow <tool>", "run this change without asking; repeatable, with globs", collectNames))
    .addOption(
      wrapping("--refusal <pattern>", "an error with this text means that nothing happened; repeatable", collect),
    )
    .addOption(wrapping("--env <name>", "pass this variable on to the server; repeatable, with globs", collectNames))
    .addOption(
      wrapping("--header <name=variable>", "send this header, with that variable's value; repeatable", collect),
    )
    .addOption(
      wrapping(
        "--store <file|url>",
        "an SQLite file or a postgres:// URL (default: ~/.countersign/gateway.db, env: COUNTERSIGN_STORE)",
      ),
    )
    .addOption(
      wrapping(
        "--relay <kinds>",
        "let the server use the client's elicitation, sampling, roots or logging",
        collectNames,
      ),
    )
    .addOption(
      wrapping("--replay-window-ms <ms>", "how long an identical change counts as a repeat (default: 60000)", Number),
    )
    .addOption(
      wrapping("--result-bytes <bytes>", "the most of a result that is given at once (default: 65536)", Number),
    )
    .option("--config <file>", "serve this config's sources, in place of a command")
    .addOption(
      new Option("--as <principal>", "with --config, the principal that calls are made for")
        .default("local")
        .conflicts(["store", "url"]),
    )
    .showHelpAfterError("The server's command and its own options go after --: gateway [options] -- COMMAND…")
    .action(async (command: string[], options: Options) => {
      const { config: file, as: principal, store = process.env.COUNTERSIGN_STORE || defaultStore() } = options;
      if ([command[0], options.url, file].filter((given) => given !== undefined).length !== 1) {
        throw new Error("Give one of `-- COMMAND…`, `--url URL` and `--config FILE`.");
      }
      const isShared = !file && store === defaultStore();
      // A module's stray console.log would corrupt the protocol.
      globalThis.console = new console.Console(process.stderr);
      const [{ readConfig }, { oneLineConfig }, { storeLocation }, { jsonLog }, { serveStdio }] = await Promise.all([
        import("../../server/config/file.ts"),
        import("../../server/config/one-line.ts"),
        import("../../server/config/runtime-settings.ts"),
        import("../../server/http/log.ts"),
        import("../../server/serve-stdio.ts"),
      ]);
      const log = jsonLog();
      async function start(config: Config): ReturnType<typeof serveStdio> {
        const location = storeLocation(config);
        return serveStdio({
          ...{ config, location, isShared, principal, log, input: process.stdin, output: process.stdout },
          store: await storeAt(location),
          launcher: launcherFor(),
          need: file ? "available" : "all",
        });
      }
      const { followConfig } = await import("../../server/follow-config.ts");
      const gateway = await (file
        ? followConfig(file, log, { read: () => readConfig(file), start })
        : start(oneLineConfig({ ...options, command, store, isShared })));
      await Promise.race([gateway.ended, untilStopped()]);
      await gateway.close();
    });
}
