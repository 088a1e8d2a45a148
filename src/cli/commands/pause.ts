import type { Command } from "commander";
import type { Decider } from "../../core/model/api.ts";
import type { Pause, PauseRequest } from "../../core/model/pause.ts";
import { reportDecision } from "../call-text.ts";
import { type StoreFlags, storeCommand, withOperator } from "../open-store.ts";
import { printJson, printLines, printTable } from "../terminal.ts";

function whatIsStopped({ tool, source, principal, client, tenant }: Pause): string {
  const named = Object.entries({ tool, source, principal, client }).filter(([, name]) => name !== undefined);
  const what = named.map(([kind, name]) => `${kind} ${name}`).join(", ") || "every change";
  return tenant ? `${what} in ${tenant}` : what;
}

/** This process has no directory, so it can only say that a name is not on the newest calls. */
async function unseenCallers(operator: Decider, { principal, client }: PauseRequest): Promise<string[]> {
  const calls = (principal ?? client) === undefined ? [] : await operator.calls({ limit: 1000 });
  const doubts: string[] = [];
  if (principal !== undefined && !calls.some((call) => [call.principal, call.delegate].includes(principal))) {
    doubts.push("No recent call is that principal's. Check that it is their id, and not their name.");
  }
  if (client !== undefined && !calls.some((call) => call.client === client)) {
    doubts.push("No recent call came through a client of that name. Check its spelling.");
  }
  return doubts;
}

export function register(program: Command): void {
  storeCommand(program, "pause", "stop the calls that match all that is named, or every change, on every node")
    .option("--tool <name>", "this tool's calls")
    .option("--source <name>", "the calls to this source's tools")
    .option("--principal <id>", "this principal's calls")
    .option("--client <name>", "the calls through this API key or OAuth client")
    .option("--reason <text>", "told to the model, and shown in the console")
    .action(async ({ store, json, ...request }: StoreFlags & PauseRequest) => {
      await withOperator(store, async (operator) => {
        const pause = await operator.pause(request);
        if (json) printJson(pause);
        else printLines([`Paused: ${whatIsStopped(pause)}. To end it: countersign resume ${pause.id}`]);
        // This process has no tools, so a misspelt name can only be told by its never having been called.
        const isUnseen =
          request.tool !== undefined && (await operator.calls({ tool: request.tool, limit: 1 })).length === 0;
        if (isUnseen) console.error("This store has no call to a tool of that name. Check its spelling.");
        for (const doubt of await unseenCallers(operator, request)) console.error(doubt);
      });
    });

  storeCommand(program, "resume", "end a pause; the calls that waited behind it then run")
    .argument("<id>", "the pause's id")
    .action(async (id: string, { store, json }: StoreFlags) => {
      reportDecision(await withOperator(store, (operator) => operator.resume(id)), json, "Resumed.");
    });

  storeCommand(program, "pauses", "list what is paused, and why").action(async ({ store, json }: StoreFlags) => {
    const pauses = await withOperator(store, (operator) => operator.pauses());
    if (json) return printJson(pauses);
    if (pauses.length === 0) return console.log("Nothing is paused.");
    printTable([
      ["PAUSE", "SINCE", "BY", "STOPS", "REASON"],
      ...pauses.map((pause) => [pause.id, pause.since, pause.by, whatIsStopped(pause), pause.reason ?? ""]),
    ]);
  });
}
