import type { Command } from "commander";
import { createDefaultStore, defaultStore, storeOption, withOperator } from "../open-store.ts";
import { portNumber } from "../port-number.ts";
import { printTable } from "../terminal.ts";
import { untilStopped } from "../until-stopped.ts";

export function register(program: Command): void {
  program
    .command("console")
    .description("open the console on this machine, for the calls of every wrapped server")
    .addOption(storeOption())
    .option("--port <port>", "default: any free port", portNumber)
    .action(async ({ store, port = 0 }: { store: string; port?: number }) => {
      const [{ createHandler, listen }, { localPrincipal }] = await Promise.all([
        import("../../server/index.ts"),
        import("../../server/config/runtime-settings.ts"),
      ]);
      if (store === defaultStore()) await createDefaultStore();
      const user = { id: localPrincipal, roles: ["operator"] };
      // Only the link signs in, so other programs and users of this machine see nothing at the port.
      await withOperator(
        store,
        async (_operator, runtime) => {
          const listener = await listen(createHandler({ runtime }), { port });
          const stopped = untilStopped();
          printTable([["Console", await listener.signInLink(user.id)]]);
          await stopped;
          await listener.close();
        },
        user,
      );
    });
}
