import { Argument, type Command, InvalidArgumentError, Option } from "commander";
import type { CallListing } from "../../core/audit/listing.ts";
import type { Resolution } from "../../core/model/api.ts";
import { errorCodes } from "../../core/model/errors.ts";
import { parseExact } from "../../core/model/numbers.ts";
import { callStates } from "../../core/model/states.ts";
import { brief, describeCall, hintAtMore, limitOption, reportDecision } from "../call-text.ts";
import { storeOption, withOperator, withStore } from "../open-store.ts";
import { printJson, printLines, printTable } from "../terminal.ts";

interface Flags {
  store: string;
  json?: true;
  reason?: string;
}

const resolved: Record<Resolution["action"], string> = {
  applied: "Marked as applied. The call has succeeded.",
  absent: "Marked as absent. The call has failed, and may be proposed again.",
  resend: "A started runtime that has the tool will send it again.",
  compensate: "A started runtime that has the tool will propose its compensation.",
  dismiss: "Dismissed.",
};

function parseOutput(text: string): { output: unknown } {
  try {
    return { output: parseExact(text) };
  } catch {
    throw new InvalidArgumentError(`It must be JSON, such as '{"reference":"R-17"}'.`);
  }
}

export function register(program: Command): void {
  const calls = program.command("calls").description("inspect and settle stored calls, as the operator");
  const command = (name: string, description: string): Command =>
    calls.command(name).description(description).addOption(storeOption()).option("--json", "print JSON");

  command("list", "list calls, newest first")
    .option("--attention", "only those that need an operator")
    .addOption(new Option("--state <state...>", "only in these states").choices(callStates))
    .addOption(new Option("--code <code>", "only those that failed with this code").choices(errorCodes))
    .option("--tool <name>", "only this tool's")
    .option("--tenant <id>", "only this tenant's")
    .option("--principal <id>", "only this principal's; give --tenant too if they have one")
    .option("--cursor <id>", "continue after this call")
    .addOption(limitOption(50))
    .action(async ({ store: location, json, ...listing }: Flags & CallListing) => {
      const { listCalls } = await import("../../core/audit/listing.ts");
      const found = await withStore(location, (store) => listCalls(store, listing));
      if (json) return printJson(found);
      if (found.length === 0) return console.log("No calls match.");
      printTable([
        ["CALL", "CREATED", "STATE", "PRINCIPAL", "TOOL", "ARGUMENTS"],
        ...found.map((call) => {
          const state = `${call.state}${call.error ? ` ${call.error.code}` : ""}${call.attention ? " (attention)" : ""}`;
          return [call.id, call.createdAt, state, call.principal, call.tool, brief(call.arguments)];
        }),
      ]);
      hintAtMore(found, listing.limit);
    });

  command("show", "show a call with its preview, attempts and audit events")
    .argument("<id>", "a call's id, an approval's, or an error's traceId")
    .action(async (id: string, { store: location, json }: Flags) => {
      const { showCall } = await import("../../core/audit/listing.ts");
      const call = await withStore(location, (store) => showCall(store, id));
      if (!call) throw new Error(`There is no call ${id}.`);
      if (json) printJson(call);
      else printLines(describeCall(call));
    });

  command("resolve", "settle a call that needs an operator")
    .argument("<id>", "the call's id")
    .addArgument(new Argument("<action>", "what you found, or want done").choices(Object.keys(resolved)))
    .option("--output <json>", "with applied or compensate: the result that the target has", parseOutput)
    .option("--reason <text>", "your evidence, for the audit log")
    .addHelpText(
      "after",
      `
Actions:
  applied     it happened; also for a change that still waits in a restored store
  absent      it did not happen, and no attempt can still land
  resend      send it again, with the same idempotency key
  compensate  it happened, and is to be taken back through the tool's undo
  dismiss     a failed compensation or a late result was dealt with elsewhere`,
    )
    .action(async (id: string, action: Resolution["action"], flags: Flags & { output?: { output: unknown } }) => {
      if (flags.output && action !== "applied" && action !== "compensate") {
        throw new Error(`--output goes with applied or compensate, not ${action}.`);
      }
      const resolution = { action, reason: flags.reason, ...flags.output };
      const decision = await withOperator(flags.store, (operator) => operator.resolve(id, resolution));
      reportDecision(decision, flags.json, resolved[action]);
    });

  command(
    "cancel",
    "withdraw a call that has not been sent; if it ran after a restored backup was made, resolve it as applied",
  )
    .argument("<id>", "the call's id, or its approval's")
    .option("--reason <text>", "told to the requester and the model")
    .action(async (id: string, { store, json, reason }: Flags) => {
      const decision = await withOperator(store, (operator) => operator.cancel(id, { reason }));
      reportDecision(decision, json, "Cancelled. It will not be sent, and may be proposed again.");
    });
}
