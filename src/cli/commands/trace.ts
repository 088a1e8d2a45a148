import type { Command } from "commander";
import { storeOption, withStore } from "../open-store.ts";
import { printable, printJson } from "../terminal.ts";

interface Options {
  store: string;
  principal?: string;
  tenant?: string;
  json?: true;
}

export function register(program: Command): void {
  program
    .command("trace")
    .description("show a turn as a tree: the request, each choice, check, approval and attempt, and the cost")
    .argument("<id>", "a call, approval or run id, or an error's traceId; with --principal, a conversation")
    .addOption(storeOption())
    .option("--principal <id>", "whose conversation it is")
    .option("--tenant <id>", "that principal's tenant")
    .option("--json", "print JSON")
    .action(async (id: string, { store: location, principal, tenant, json }: Options) => {
      const { readTrace, traceTree } = await import("../../quality/trace/index.ts");
      const subject = principal === undefined ? id : { principal, tenant, conversation: id };
      const trace = await withStore(location, (store) => readTrace(store, subject, { audience: "operator" }));
      if (!trace) {
        throw new Error(
          principal === undefined
            ? `There is no call, approval or run ${id}. For a conversation, add --principal.`
            : `${principal} has no conversation ${id}${tenant ? ` in ${tenant}` : ""}.`,
        );
      }
      if (json) printJson(trace);
      else console.log(traceTree(trace).map(printable).join("\n"));
    });
}
