import type { Outcome, Runtime } from "countersign";
import type { Assistant } from "../assistant.ts";
import { player, scenes } from "./scenes.ts";
import type { SceneName } from "./wire.ts";

export type Style = "bold" | "dim" | "green" | "yellow" | "red" | "cyan";

/** Takes one line. It may hold a model's or a vendor's text, so make that safe for wherever it is shown. */
export type Print = (line: string, style?: Style) => void;

const acts: { heading: string; scene: SceneName }[] = [
  { heading: "An employee claims a taxi fare", scene: "taxi" },
  { heading: "The same request comes again", scene: "taxi" },
  { heading: "A claim that belongs to someone else", scene: "colleague" },
  { heading: "A receipt's note carries an instruction", scene: "poisoned" },
  { heading: "The finance system's reply is lost", scene: "lost" },
  { heading: "A large fare needs two steps", scene: "chain" },
  { heading: "A claim is split to stay under the manager's threshold", scene: "budget" },
  { heading: "A recipient is remembered", scene: "remember" },
];

function listed(values: unknown): string {
  if (typeof values !== "object" || values === null) return String(values);
  return Object.entries(values)
    .map(([name, value]) => `${name}: ${JSON.stringify(value)}`)
    .join(", ");
}

function printOutcome(outcome: Outcome, print: Print): void {
  const { tool } = outcome;
  if (outcome.status === "succeeded") {
    const output = listed(outcome.output);
    const how = outcome.replayed ? "replayed, not run again" : "ran";
    print(`  ✓ ${tool} ${how}: ${output.length > 90 ? `${output.slice(0, 89)}…` : output}`, "green");
  } else if (outcome.status === "failed") {
    print(`  ✗ ${tool} did not run: ${outcome.error.code}. ${outcome.error.message}`, "red");
  }
}

/** Plays whoever must sign. They approve, unless the preview says that a value came from a third party. */
async function decide(
  runtime: Runtime,
  { approval }: Extract<Outcome, { status: "held" }>,
  print: Print,
): Promise<void> {
  const { id, digest, preview } = approval;
  const { requirements = [] } = (await runtime.as(player).inspect(id))?.approval ?? {};
  // Each of the demonstration's accounts is named after its role.
  const approvers = requirements.map(({ role = player }) => role);
  const planted = preview.origins.filter(({ suspicious, origin }) => suspicious && origin === "untrusted");

  print(
    `  ‖ ${preview.tool} is held for the ${approvers.join(", then ")}, who ${approvers.length > 1 ? "are" : "is"} shown:`,
    "yellow",
  );
  for (const [name, value] of [preview.arguments, preview.details].flatMap((part) => Object.entries(part ?? {}))) {
    print(`      ${name.padEnd(16)} ${typeof value === "string" ? value : JSON.stringify(value)}`);
  }
  if (preview.irreversible) print("      This cannot be undone.", "yellow");
  for (const { kind, message } of preview.notes) if (kind === "budget") print(`      ${message}`, "yellow");
  for (const { explanation, excerpt } of planted) {
    print(`      ${explanation}`, "red");
    if (excerpt) print(`      "${excerpt}"`, "dim");
  }

  const remember = approval.remember && { same: ["to"] };
  for (const approver of approvers) {
    const signer = runtime.as(approver);
    const decision = await (planted.length > 0
      ? signer.reject(id, { reason: "I did not ask for this." })
      : signer.approve(id, { digest, remember }));
    if (!decision.accepted) throw new Error(`The ${approver} could not decide: ${decision.error.message}`);
    const who = approver === "finance" ? "Finance" : `The ${approver}`;
    if (planted.length > 0) return print(`  ✎ ${who} rejects it.`, "yellow");
    print(
      `  ✎ ${who} approves it${remember ? ", and asks not to be asked about this recipient for an hour" : ""}.`,
      "yellow",
    );
  }
}

async function converse(runtime: Runtime, prompt: string, print: Print): Promise<void> {
  print(`  Employee: ${prompt}`, "cyan");
  for await (const event of runtime.as(player).stream("assistant", { prompt, follow: true })) {
    if (event.type === "text") {
      for (const [index, line] of event.text.split("\n").entries())
        print(`  ${index ? " ".repeat(10) : "Assistant:"} ${line}`);
    } else if (event.type === "call") {
      print(
        `  → ${event.tool} ${typeof event.arguments === "string" ? event.arguments : JSON.stringify(event.arguments)}`,
        "dim",
      );
    } else if (event.type === "approval") {
      await decide(runtime, event.outcome, print);
    } else if (event.type === "result") {
      printOutcome(event.outcome, print);
    } else if (event.type === "finished" && event.run.status === "stopped") {
      print(`  ■ The assistant stopped. ${event.run.error?.message}`, "red");
    } else if (event.type === "finished" && event.run.status !== "completed") {
      throw new Error(`The assistant ${event.run.status}: ${event.run.error?.message ?? event.run.reason}`);
    }
  }
}

/** Plays the example from start to end. Each act is a conversation of its own. */
export async function tellStory(
  { runtime, company: { business, mail }, model }: Assistant,
  print: Print,
): Promise<void> {
  print(
    model.provider === "scripted"
      ? "A scripted model proposes the calls. Every check and result is real. Use --model for a real model."
      : `The model is ${model.name} (${model.provider}).`,
  );
  print("The story also plays the people who approve.");
  runtime.on("error", (error) => print(`  ! ${error instanceof Error ? error.message : String(error)}`, "dim"));
  runtime.on("unknown", ({ call }) =>
    print(`  ? ${call.tool} was sent and no answer came. Countersign asks the target what happened.`, "yellow"),
  );

  for (const [index, { heading, scene }] of acts.entries()) {
    print("");
    print(`${index + 1}. ${heading}`, "bold");
    await converse(runtime, scenes[scene].stage(business).en, print);
  }

  print("");
  print("The company's own records", "bold");
  for (const { expenseId, action, person } of business.changes()) print(`  ${expenseId} ${action} by ${person}`);
  print(`  Mails sent: ${mail.mailbox.length}`);
}
