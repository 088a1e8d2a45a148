import { type Command, Option } from "commander";
import { storeAt } from "../open-store.ts";
import { untilStopped } from "../until-stopped.ts";

interface Options {
  store?: string;
  config?: string;
  as: string;
  env?: string[];
  relay?: string[];
  replayWindowMs?: number;
  resultBytes?: number;
}

function collect(value: string, known: string[] = []): string[] {
  return [...known, ...value.split(",")];
}

export function register(program: Command): void {
  const wrapping = (flags: string, meaning: string): Option => new Option(flags, meaning).conflicts("config");
  program
    .command("gateway")
    .summary("govern an MCP server, and serve it on stdio")
    .description(
      "Serves MCP on stdio: one wrapped server, whose read-only tools run while all others wait for you, or a whole config.",
    )
    .usage("--store FILE [options] -- COMMAND [ARGUMENT...] | --config FILE")
    .argument("[command...]", "the MCP server to start")
    .addOption(
      wrapping("--store <file|url>", "an SQLite file, made if need be, or a postgres:// URL (env: COUNTERSIGN_STORE)"),
    )
    .addOption(wrapping("--env <name>", "pass this variable on to the server; repeatable").argParser(collect))
    .addOption(
      wrapping("--relay <kinds>", "let the server use the client's elicitation, sampling, roots or logging").argParser(
        collect,
      ),
    )
    .addOption(
      wrapping(
        "--replay-window-ms <ms>",
        "how long an identical change gets the saved result (default: 60000)",
      ).argParser(Number),
    )
    .addOption(
      wrapping("--result-bytes <bytes>", "the most of a result that is given at once (default: 65536)").argParser(
        Number,
      ),
    )
    .option("--config <file>", "serve this config's sources, in place of a command")
    .addOption(
      new Option("--as <principal>", "with --config, the principal that calls are made for")
        .default("local")
        .conflicts("store"),
    )
    .showHelpAfterError("The server's command and its own options go after --: gateway --store FILE -- COMMAND…")
    .action(async (command: string[], options: Options) => {
      const { config: file, as: principal, store = process.env.COUNTERSIGN_STORE } = options;
      if (file ? command.length > 0 : command.length === 0 || !store) {
        throw new Error("Give either `--store FILE -- COMMAND…` or `--config FILE`.");
      }
      // A module's stray console.log would corrupt the protocol.
      globalThis.console = new console.Console(process.stderr);
      const [{ readConfig }, { oneLineConfig }, { storeLocation }, { jsonLog }, { serveStdio }] = await Promise.all([
        import("../../server/config/file.ts"),
        import("../../server/config/one-line.ts"),
        import("../../server/config/runtime-settings.ts"),
        import("../../server/http/log.ts"),
        import("../../server/serve-stdio.ts"),
      ]);
      const config = file ? await readConfig(file) : oneLineConfig({ ...options, command, store: store as string });
      const location = storeLocation(config);
      const gateway = await serveStdio({
        ...{ config, location, principal, input: process.stdin, output: process.stdout },
        store: await storeAt(location),
        log: jsonLog(),
        need: file ? "available" : "all",
      });
      await Promise.race([gateway.ended, untilStopped()]);
      await gateway.close();
    });
}
